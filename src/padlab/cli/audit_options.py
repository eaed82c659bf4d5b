"""What `audit` and `compare` share."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Exit, Option

from padlab.cli.options import Repeated, repeatable
from padlab.errors import PadlabError
from padlab.progress import printable

_STATUSES = {"not_met": 3, "not_shown": 4}
_NO_REPORT = "For the report with plots and every rate, add --out DIR."

Margin = Annotated[
    float, Option(help="Rates this close are equivalent: 0.01 is one percentage point.")
]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="A manifest with the labels that the scores lack.")
]
Key = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column that identifies a capture. [default: path]"),
]
Where = Annotated[Repeated, repeatable("COLUMN=VALUE", "Test only these rows.")]
FailureCode = Annotated[
    Repeated, repeatable("VALUE", "A score or word that means no answer, such as -1000; or none.")
]
OnePersonPer = Annotated[
    Literal["row", "video"] | None,
    Option(help="With no subject column: state that each is a different person."),
]
Require = Annotated[
    Repeated,
    repeatable("RATE=LIMIT", "At most, as in apcer=0.05. Exits 3 if not met, 4 if not shown."),
]
Merge = Annotated[Repeated, repeatable("COLUMN=A,B", "Make one group of these values of a --by.")]
Pdf = Annotated[Path | None, Option(metavar="FILE", help="Write a document to sign and hand over.")]
Title = Annotated[str | None, Option(help="The title of the report.")]
Laboratory = Annotated[str | None, Option(help="Who tested, for --pdf.")]
Client = Annotated[str | None, Option(help="For whom, for --pdf.")]
Date = Annotated[str | None, Option(help="The date on --pdf. [default: today]")]
Out = Annotated[Path | None, Option(metavar="DIR", help="A folder for the report.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON, and nothing else.")]


DOCUMENT = ("pdf", "title", "laboratory", "client", "date")
"""The options that are the document's, and not the audit's."""


def check_document(context: Context, inputs: Iterable[Path | None], *, titles_out: bool) -> None:
    """Before any work is done. `titles_out` says that --title also serves the report at --out."""
    from padlab.report.output import check_document_output

    given = context.params
    if given["pdf"]:
        check_document_output(Path(given["pdf"]), inputs, overwrite=given["overwrite"])
        return
    for name in DOCUMENT[1 + titles_out :]:
        if given[name] is not None:
            raise PadlabError(f"--{name} is printed on the document. Add --pdf FILE.")


def write_document(context: Context, result: Any, title: str | None) -> Path | None:
    given = context.params
    if not given["pdf"]:
        return None
    result = replace(result, origin=replace(result.origin, command=context.meta["typed"]))
    details = {name: given[name] for name in ("laboratory", "client", "date", "overwrite")}
    path: Path = result.save_pdf(given["pdf"], title=title, **details)
    return path


def finish(
    context: Context, result: Any, in_words: Callable[[Any], None], title: str | None
) -> None:
    """Write and print what the options ask for, and exit with the verdict."""
    out, overwrite = context.params["out"], context.params["overwrite"]
    report = result.save(out, title=title, overwrite=overwrite) if out else None
    document = write_document(context, result, title)
    if context.params["as_json"]:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        in_words(result)
        written = {"Report": report, "Document": document}
        places = "\n".join(f"{name}: {path}" for name, path in written.items() if path)
        print(printable(f"\n{places or _NO_REPORT}"))
    exit_with(result.verdict)


def exit_with(verdict: str | None) -> None:
    if verdict in _STATUSES:
        raise Exit(_STATUSES[verdict])
