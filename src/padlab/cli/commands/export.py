from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.export import Precision
from padlab.support.progress import printable


def export(
    run: Annotated[Path, Argument(help="The folder of a finished run, or padlab-face.")],
    out: Annotated[Path, Option(help="The detector folder to write.")],
    precision: Annotated[
        Precision, Option(help="auto takes the first form that keeps the accuracy.")
    ] = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Export a run's model again, in another precision and with its own threshold."""
    from padlab.runs.reexport import export_detector

    spec = export_detector(run, precision, out, overwrite=overwrite).spec
    threshold = spec.threshold
    lines = [
        f"Precision: {spec.precision}",
        f"Threshold: {threshold.value:.4f}, which is {threshold.origin}",
        f"Detector:  {out}",
        "To test this detector:",
        f"  padlab score {as_typed(out)} TEST_MANIFEST --out scores.csv",
    ]
    print(printable("\n".join(lines)))
