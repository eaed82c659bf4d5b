from pathlib import Path
from typing import Annotated

from typer import Option

from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.extras import require_extra


def demo(
    out: Annotated[Path, Option(help="The run folder to write.")] = Path("runs/demo"),
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train and audit a detector on synthetic finger photos, with one camera held out."""
    require_extra("train", "demo")
    from padlab.cli.summary import print_run_summary
    from padlab.runs.demo import run_demo

    run = run_demo(out, seed=seed, overwrite=overwrite)
    photo = min(run.settings.data.paths[0].rglob("*.jpg"))
    print_run_summary(run.audit, out, try_on=as_typed(photo))
