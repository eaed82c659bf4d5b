"""What `audit` and `compare` share."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Exit, Option

from padlab.cli import options
from padlab.cli.options import Repeated, repeatable
from padlab.support.errors import PadlabError
from padlab.support.progress import printable

_STATUSES = {"not_met": 3, "not_shown": 4}
_NO_REPORT = "For the report with plots and every rate, add --out DIR."

Require = Annotated[
    Repeated,
    repeatable("RATE=LIMIT", "At most, as in apcer=0.05. Exits 3 if not met, 4 if not shown."),
]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON, and nothing else.")]
DOCUMENT = {
    "pdf": Annotated[Path | None, Option(metavar="FILE", help="Write a document to sign.")],
    "title": Annotated[str | None, Option(help="The title of the report.")],
    "details": Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="The product, devices, conditions and so on, to print."),
    ],
    "laboratory": Annotated[str | None, Option(help="Who tested, for --pdf.")],
    "client": Annotated[str | None, Option(help="For whom, for --pdf.")],
    "date": Annotated[str | None, Option(help="The date on --pdf. [default: today]")],
}
OUTPUTS = {
    "out": Annotated[Path | None, Option(metavar="DIR", help="A folder for the report.")],
    **DOCUMENT,
    "as_json": AsJson,
    "overwrite": options.Overwrite,
}
_FIGURES = {
    "operating_point": options.OperatingPoint,
    "by": options.By,
    "merge": Annotated[Repeated, repeatable("COLUMN=A,B", "Join these values into one group.")],
    "require": Require,
    "rule": Annotated[
        Literal["interval", "observed"] | None,
        Option(
            help="Judge limits by the 95% interval, or by the counted rate. [default: interval]"
        ),
    ],
    "margin": Annotated[
        float | None, Option(help="Rates this close are equivalent. [default: 0.01, one point]")
    ],
    "labels": Annotated[
        Path | None, Option(metavar="FILE", help="A manifest with the labels that the scores lack.")
    ],
    "key": Annotated[
        str | None, Option(metavar="COLUMN", help="What identifies a capture. [default: path]")
    ],
    "column": options.Columns,
    "bona_fide_label": options.BonaFideLabel,
    "attack_label": options.AttackLabel,
    "failure_code": Annotated[
        Repeated,
        repeatable("VALUE", "A score, a word or COLUMN=WORD that means no answer; or none."),
    ],
    "decision_value": Annotated[
        Repeated, repeatable("WORD=MEANING", "A word for bona_fide, attack or no_decision.")
    ],
    "ignore_column": Annotated[
        Repeated, repeatable("COLUMN", "A column that has no bearing on the test.")
    ],
    "exclude": Annotated[
        Repeated, repeatable("PATH", "Leave out a capture that your scoring function failed on.")
    ],
    "matching_names": options.MatchingNames,
    "where": Annotated[Repeated, repeatable("COLUMN=VALUE", "Test only these rows.")],
    "one_person_per": Annotated[
        Literal["row", "video"] | None,
        Option(help="With no subject column: state that each is a different person."),
    ],
    "encoding": options.Encoding,
}
audits = options.taking(_FIGURES | OUTPUTS)


def check_outputs(context: Context, inputs: Iterable[Path | None]) -> None:
    from padlab.report.output import check_report_output

    given = context.params
    inputs = [*inputs, given["labels"] and Path(given["labels"])]
    if given["out"]:
        check_report_output(Path(given["out"]), inputs, overwrite=given["overwrite"])
    check_document(context, inputs, titles_out=bool(given["out"]))


def check_document(context: Context, inputs: Iterable[Path | None], *, titles_out: bool) -> None:
    """Before any work is done. With `titles_out`, --title and --details also serve --out."""
    from padlab.report.details import read_details
    from padlab.report.output import check_document_output

    given = context.params
    if given["details"]:
        read_details(given["details"])
    if given["pdf"]:
        check_document_output(Path(given["pdf"]), inputs, overwrite=given["overwrite"])
        return
    for name in list(DOCUMENT)[3 if titles_out else 1 :]:
        if given[name] is not None:
            raise PadlabError(f"--{name} is printed on the document. Add --pdf FILE.")


def write_document(context: Context, result: Any, title: str | None) -> Path | None:
    given = context.params
    if not given["pdf"]:
        return None
    result = replace(result, origin=replace(result.origin, command=context.meta["typed"]))
    details = {
        name: given[name] for name in ("details", "laboratory", "client", "date", "overwrite")
    }
    path: Path = result.save_pdf(given["pdf"], title=given["title"] or title, **details)
    return path


def finish(
    context: Context, result: Any, in_words: Callable[[Any], None], title: str | None
) -> None:
    """Write and print what the options ask for, and exit with the verdict."""
    out, overwrite = context.params["out"], context.params["overwrite"]
    title = context.params["title"] or title
    report = (
        result.save(out, title=title, details=context.params["details"], overwrite=overwrite)
        if out
        else None
    )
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
