import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.progress import printable

if TYPE_CHECKING:
    from padlab.detector.calibration.calibrate import Calibration


@options.reads_samples
def calibrate(
    context: Context,
    detector: options.DetectorFolder,
    data: options.Data,
    out: Annotated[Path, Option(help="The new detector folder.")],
    operating_point: options.OperatingPoint = None,
    refit_head: Annotated[
        bool, Option("--refit-head", help="Adapt the linear head too. Needs attacks.")
    ] = False,
    roi: options.Roi = "auto",
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt a detector to a new camera, from a few dozen of its captures."""
    result = padlab.calibrate(detector, data, **options.typed_options(context, "as_json"))
    print(json.dumps(result.to_dict(), indent=2) if as_json else printable(_in_words(result, out)))


def _in_words(result: "Calibration", out: Path) -> str:
    from padlab.report.wording import in_words

    before, after, threshold = result.before, result.after, result.threshold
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
        f"Next:      padlab score {as_typed(out)} NEW_CAPTURES",
    ]
    return "\n".join(lines)
