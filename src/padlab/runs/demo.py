"""A run on generated finger photos, with one camera held out."""

from pathlib import Path

from padlab.data.synthetic import write_finger_set
from padlab.files import locked_folder, staged_folder
from padlab.progress import say
from padlab.runs.folder import RunFolder
from padlab.runs.run import Run
from padlab.runs.train import train

_SUBJECTS = 90


def run_demo(out: Path, *, seed: int = 0, overwrite: bool = False) -> Run:
    photos = out / f"synthetic-fingers-{seed}"
    RunFolder(out).require_free(overwrite=overwrite)
    say(f"The demo uses synthetic finger photos, in {photos}")
    with locked_folder(out):
        if not photos.exists():
            with staged_folder(photos) as scratch:
                write_finger_set(scratch, subjects=_SUBJECTS, every_camera=False, seed=seed)
    return train(
        photos,
        out=out,
        model="dino",
        modality="finger",
        roi="none",
        hold_out={"device": "camera-3"},
        by=["skin_tone", "lighting"],
        seed=seed,
        overwrite=overwrite,
    )
