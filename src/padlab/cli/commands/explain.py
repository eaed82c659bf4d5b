from pathlib import Path
from typing import Annotated

from typer import Context, Option

import padlab
from padlab.cli import options
from padlab.cli.options import Repeated, repeatable
from padlab.support.progress import printable


@options.reads_samples
def explain(
    context: Context,
    detector: options.DetectorFolder,
    data: options.Data,
    out: Annotated[Path, Option(help="The .html page to write. It holds pictures of people.")],
    by: Annotated[
        Repeated, repeatable("COLUMN", "Let the page be filtered by this column.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="The largest number of captures to show.")] = 48,
    group: options.Group = None,
    roi: options.Roi = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Show the captures that a detector gets wrong.

    Of captures with no label, the page shows those that the detector is least sure of.
    """
    from padlab.cli.summary import print_opening

    result = padlab.explain(detector, data, **options.typed_options(context))
    print_opening(result.summary.warnings, result.summary.answers)
    print(printable(f"Wrote {out}. Only you can read it, since it may hold pictures of people."))
