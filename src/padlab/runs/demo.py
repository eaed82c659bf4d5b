"""The demo: it trains on synthetic fingers with one camera held out, then calibrates to it."""

from pathlib import Path

from padlab.adapting.calibration.calibrate import Calibration, calibrate
from padlab.data.synthetic import write_finger_set
from padlab.runs.finished_run import Run
from padlab.runs.folder import RunFolder
from padlab.runs.train import train
from padlab.support.files import locked_folder, staged_folder
from padlab.support.progress import log

_SUBJECTS = 90
_NEW_CAMERA = "camera-3"


def run_demo(out: Path, *, seed: int = 0, overwrite: bool = False) -> tuple[Run, Calibration]:
    photos = out / f"synthetic-fingers-{seed}"
    RunFolder(out).require_free(overwrite=overwrite)
    log.info(f"The demo uses synthetic finger photos, in {photos}")
    with locked_folder(out):
        if not photos.exists():
            with staged_folder(photos) as scratch:
                write_finger_set(scratch, subjects=_SUBJECTS, every_camera=False, seed=seed)
    run = train(
        photos,
        out=out,
        model="dino",
        modality="finger",
        roi="none",
        hold_out={"device": _NEW_CAMERA},
        by=["skin_tone", "lighting"],
        seed=seed,
        overwrite=overwrite,
    )
    log.info(f"Calibrating to {_NEW_CAMERA}")
    where = {"device": _NEW_CAMERA}
    # The photos are generated, so their labels are certain.
    return run, calibrate(
        out, photos, out=out / "calibrated", where=where, labels_checked=True, overwrite=True
    )
