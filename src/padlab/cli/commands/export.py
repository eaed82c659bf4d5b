from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.export import Precision
from padlab.progress import printable


def export(
    run: Annotated[Path, Argument(help="The folder of a finished run.")],
    out: Annotated[Path, Option(help="The detector folder to write.")],
    precision: Annotated[
        Precision, Option(help="auto takes the first form that keeps the decisions.")
    ] = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Export a run's model again, in another precision and with its own threshold."""
    spec = padlab.Run.load(run).export(out, precision=precision, overwrite=overwrite).spec
    threshold = spec.threshold
    lines = [
        f"Precision: {spec.precision}",
        f"Threshold: {threshold.value:.4f}, which is {threshold.origin}",
        f"Detector:  {out}",
        "The run's scores and report describe its own detector. To test this one:",
        f"  padlab score {as_typed(out)} TEST_MANIFEST --out scores.csv",
    ]
    print(printable("\n".join(lines)))
