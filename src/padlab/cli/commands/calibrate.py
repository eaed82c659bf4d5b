import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from padlab.cli import options
from padlab.errors import PadlabError
from padlab.files import refuse_existing
from padlab.progress import printable

if TYPE_CHECKING:
    from padlab.detector.calibration.calibrate import Calibration


def register(app: Typer) -> None:
    app.command()(calibrate)


def calibrate(
    detector: options.DetectorFolder,
    data: options.Data,
    out: Annotated[Path, Option(help="The new detector folder.")],
    operating_point: Annotated[
        str | None,
        Option(
            metavar="OP",
            help="eer, apcer=0.05 or bpcer=0.01. By default eer, or bpcer=0.05 with no attacks.",
        ),
    ] = None,
    refit_head: Annotated[
        bool, Option("--refit-head", help="Adapt the linear head too. Needs attacks.")
    ] = False,
    roi: options.Roi = "auto",
    where: options.Where = None,
    frames: options.Frames = 15,
    path_pattern: options.PathPattern = None,
    column: options.Columns = None,
    bona_fide_label: options.BonaFideLabel = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt a detector to a new camera, from a few dozen of its captures."""
    from padlab.data.manifest import require_files
    from padlab.data.samples import with_digests, with_frames
    from padlab.data.sources import load_samples
    from padlab.detector.calibration import calibrate as calibration
    from padlab.detector.folder import read_detector, refuse_runs_detector, write_detector

    stored = read_detector(detector)
    _require_new_place(out, detector)
    refuse_runs_detector(out)
    refuse_existing(out, overwrite=overwrite)
    source = options.data_source(
        data,
        path_pattern=path_pattern,
        frames=frames,
        bona_fide_label=bona_fide_label,
        columns=column,
        where=where,
    )
    samples = load_samples(source)
    require_files(samples)
    result = calibration.calibrate(
        stored,
        with_digests(with_frames(samples, frames)),
        operating_point=operating_point,
        refit_head=refit_head,
        roi=roi,
    )
    write_detector(result.detector, out)
    print(json.dumps(result.to_dict(), indent=2) if as_json else printable(_in_words(result, out)))


def _require_new_place(out: Path, detector: Path) -> None:
    original = detector / "detector" if (detector / "detector").is_dir() else detector
    places = (out.resolve(), *out.resolve().parents)
    if any(place.exists() and place.samefile(original) for place in places):
        raise PadlabError(
            f"calibrate never changes the original, {original}. Choose another --out."
        )


def _in_words(result: "Calibration", out: Path) -> str:
    from padlab.report.wording import in_words

    before, after, threshold = result.before, result.after, result.detector.spec.threshold
    rates = {"BPCER": (before.bpcer, after.bpcer)}
    rates |= {f"APCER ({kind})": (rate, after.apcer[kind]) for kind, rate in before.apcer.items()}
    lines = [f"Each capture is judged by a calibration made without it, in {result.folds} folds."]
    for name, (old, new) in rates.items():
        if old.total:
            lines += [name, f"  before  {in_words(old)}", f"  after   {in_words(new)}"]
    lines += [
        *(f"Warning: {warning}" for warning in result.warnings),
        f"Threshold: {threshold.value:.4g} (was {result.old_threshold:.4g}), the "
        f"{threshold.operating_point} point of {threshold.chosen_on}",
        f"Detector:  {out}",
        f"Next:      padlab score {options.quoted(out)} NEW_CAPTURES",
    ]
    return "\n".join(lines)
