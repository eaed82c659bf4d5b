import json
from pathlib import Path
from typing import Annotated

from typer import Context, Option

import padlab
from padlab.cli import options


@options.reads_samples
def calibrate(
    context: Context,
    detector: options.DetectorFolder,
    data: options.Data,
    out: Annotated[Path, Option(help="The folder to write the calibrated detector to.")],
    operating_point: options.OperatingPoint = None,
    refit_head: Annotated[
        bool,
        Option(
            "--refit-head",
            help="Refit the model's last layer as well as the threshold. The data must include "
            "attacks.",
        ),
    ] = False,
    labels_checked: Annotated[
        bool,
        Option(
            "--labels-checked",
            help="Say that you have looked at the live captures that the detector rejects, and "
            "that they are live. They then count like any other.",
        ),
    ] = False,
    roi: options.Roi = "auto",
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Adapt a detector to a new camera.

    This needs a few dozen captures from that camera.
    """
    from padlab.cli.summary import calibration_summary

    result = padlab.calibrate(detector, data, **options.typed_options(context, "as_json"))
    print(json.dumps(result.to_dict(), indent=2) if as_json else calibration_summary(result))
