from pathlib import Path
from typing import Annotated

from typer import Context, Option

import padlab
from padlab.cli import options
from padlab.support.errors import PadlabError
from padlab.support.progress import printable


@options.reads_samples
def inspect(
    context: Context,
    data: options.Data,
    manifest: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Save what was read as a manifest.")
    ] = None,
    unreadable: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Save the list of all unreadable files.")
    ] = None,
    describe: Annotated[
        bool,
        Option(
            "--describe",
            help="Add columns to --manifest for what is visible in each face, such as brightness "
            "and glasses, so that an audit can group by them.",
        ),
    ] = False,
    quick: Annotated[
        bool,
        Option("--quick", help="Check only file names and columns, without decoding any picture."),
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the files at --manifest and --unreadable.")
    ] = False,
) -> None:
    """Check a data set before using it.

    This shows what padlab would read, and looks for unreadable files, leaks between splits, and
    shortcuts by which a model could tell the classes apart.
    """
    from padlab.data.inspection import inspection

    if describe and (quick or not manifest):
        raise PadlabError(
            "--describe adds columns to a manifest. Add --manifest, without --quick.",
            "missing_option",
        )
    samples = padlab.load_samples(data, labelled=not describe, **options.reading(context))
    if describe and not samples.table["label"].has_nulls():
        samples = padlab.load_samples(data, **options.reading(context))
    for paragraph in inspection(
        samples,
        quick=quick,
        manifest=manifest,
        unreadable=unreadable,
        overwrite=overwrite,
        describe=padlab.describe if describe else None,
    ):
        print(printable(paragraph), flush=True)
