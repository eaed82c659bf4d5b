from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from padlab.cli import options
from padlab.extras import require_extra
from padlab.files import locked_folder, staged_folder
from padlab.progress import say

_SUBJECTS = 90
_HELD_OUT = "device=camera-3"


def register(app: Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[Path, Option(help="The run folder to write.")] = Path("runs/demo"),
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Train and audit a detector on synthetic finger photos, with one camera held out."""
    require_extra("train", "demo")
    from padlab.cli.summary import print_run_summary
    from padlab.data.sources import DataSource
    from padlab.data.synthetic import write_finger_set
    from padlab.runs.folder import RunFolder
    from padlab.runs.settings import RunSettings
    from padlab.runs.train import run

    photos = out / f"synthetic-fingers-{seed}"
    settings = RunSettings(
        data=DataSource(paths=(photos,)),
        modality="finger",
        roi="none",
        hold_out=(_HELD_OUT,),
        by=("skin_tone", "lighting"),
        seed=seed,
    )
    RunFolder(out).require_free(overwrite=overwrite)
    say(f"The demo uses synthetic finger photos, in {photos}")
    with locked_folder(out):
        if not photos.exists():
            with staged_folder(photos) as scratch:
                write_finger_set(scratch, subjects=_SUBJECTS, every_camera=False, seed=seed)
    result = run(settings, out, overwrite=overwrite)
    print_run_summary(result, out, try_on=options.quoted(min(photos.rglob("*.jpg"))))
