from pathlib import Path
from typing import Annotated

from typer import Option

from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.support.extras import require_extra


def demo(
    out: Annotated[Path, Option(help="The run folder to write.")] = Path("runs/demo"),
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Try padlab on synthetic finger photos.

    The demo trains a detector, tests it on a new camera, and calibrates it to that camera.
    """
    require_extra("train", "demo")
    from padlab.cli.summary import calibration_summary, print_run_summary
    from padlab.runs.demo import run_demo

    run, calibration = run_demo(out, seed=seed, overwrite=overwrite)
    photo = min(run.settings.data.paths[0].rglob("*.jpg"))
    print_run_summary(run, out)
    print("\nThat threshold came from other cameras. Calibrating to the new camera moves it:")
    print(calibration_summary(calibration, try_on=as_typed(photo)))
