"""The options and the output that `audit` and `compare` share."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Exit, Option

from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.cli.options import Repeated, repeatable
from padlab.support.errors import PadlabError
from padlab.support.progress import printable

_EXIT_CODES = {"not_met": 3, "not_shown": 4}
_NO_REPORT = "For the report with plots and every rate, add --out DIR."
_NO_TABLES = "To print the threshold and the main tables here, add --tables."

Require = Annotated[
    Repeated,
    repeatable(
        "RATE=LIMIT",
        "The highest acceptable rate, as in apcer=0.05, apcer.mask=0.15, bpcer=0.1, apnrr=0.05 or "
        "bpnrr=0.05. The command exits 3 if a limit is not met, and 4 if the test proves neither a "
        "pass nor a failure (not shown).",
    ),
]
Declined = Annotated[
    Repeated,
    repeatable(
        "WORD",
        "A reason for which the product declines a capture, and so stops an attack. Under an APCER "
        "limit, any other attack with no answer counts as accepted.",
    ),
]
IgnoreColumn = Annotated[
    Repeated,
    repeatable(
        "COLUMN", "State that this column has no bearing on the test. The report records that."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON, and nothing else.")]
DOCUMENT = {
    "pdf": Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write the report as a PDF, with a place to sign."),
    ],
    "title": Annotated[str | None, Option(help="The title of the report.")],
    "details": Annotated[
        Path | None,
        Option(
            metavar="FILE.toml",
            help="A TOML file of facts to print in the report, such as the product and the "
            "devices.",
        ),
    ],
    "laboratory": Annotated[
        str | None, Option(help="The name of the testing laboratory, to print on the PDF.")
    ],
    "client": Annotated[str | None, Option(help="The name of the client, to print on the PDF.")],
    "date": Annotated[str | None, Option(help="The date to print on the PDF. [default: today]")],
}
OUTPUTS = {
    "out": Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder to write the HTML report and its figures to."),
    ],
    **DOCUMENT,
    "tables": Annotated[
        bool,
        Option(
            "--tables",
            help="After the answers, print the findings, the columns' roles, the threshold and the "
            "main tables.",
        ),
    ],
    "as_json": AsJson,
    "overwrite": options.Overwrite,
}
_FIGURES = {
    "operating_point": options.OperatingPoint,
    "by": options.By,
    "merge": Annotated[
        Repeated, repeatable("COLUMN=A,B", "Treat these values of a column as one group.")
    ],
    "require": Require,
    "rule": Annotated[
        Literal["interval", "observed"] | None,
        Option(
            help="What must be within a limit of --require: the whole 95% interval, or only the "
            "observed rate. [default: interval]"
        ),
    ],
    "margin": Annotated[
        float | None,
        Option(
            help="Two rates count as equivalent if they are proven to differ by less than this. "
            "[default: 0.01, one percentage point]"
        ),
    ],
    "labels": Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A manifest to take labels and other columns from, if the score table lacks them.",
        ),
    ],
    "key": Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column that identifies a capture, by which the rows of two tables are "
            "matched. [default: path]",
        ),
    ],
    "column": options.Columns,
    "bona_fide_label": options.BonaFideLabel,
    "attack_label": options.AttackLabel,
    "failure_code": Annotated[
        Repeated,
        repeatable(
            "VALUE",
            "A score, a word or COLUMN=WORD that means that the detector gave no answer. "
            "Give none if every number is a real score.",
        ),
    ],
    "declined": Declined,
    "decision_value": Annotated[
        Repeated,
        repeatable(
            "WORD=MEANING",
            "Say what a word in the table's decisions means: bona_fide, attack or "
            "no_decision, as in realface=bona_fide. A status that leaves the answer standing "
            "means answered.",
        ),
    ],
    "ignore_column": IgnoreColumn,
    "exclude": Annotated[
        Repeated, repeatable("PATH", "Leave out a capture that your scoring function failed on.")
    ],
    "matching_names": options.MatchingNames,
    "where": Annotated[
        Repeated,
        repeatable("COLUMN=VALUE", "Audit only the test rows with this value in this column."),
    ],
    "one_person_per": Annotated[
        Literal["row", "video"] | None,
        Option(
            help="For a table with no subject column: state that each row, or each video, shows "
            "a different person."
        ),
    ],
    "encoding": options.Encoding,
}
with_audit_options = options.with_shared(_FIGURES | OUTPUTS)


def check_outputs(context: Context, inputs: Iterable[Path | None]) -> None:
    from padlab.report.output import check_report_output

    given = context.params
    if given["tables"] and given["as_json"]:
        raise PadlabError(
            "--json prints nothing but JSON, which has every table. Omit --tables.",
            "conflicting_options",
        )
    inputs = [*inputs, given["labels"] and Path(given["labels"])]
    if given["out"]:
        check_report_output(Path(given["out"]), inputs, overwrite=given["overwrite"])
    check_document(context, inputs, has_report=bool(given["out"]))


def check_document(context: Context, inputs: Iterable[Path | None], *, has_report: bool) -> None:
    """Check the PDF's options before any work is done.

    `has_report` says that --out writes an HTML report too. --title and --details apply to that as
    well, and so do not need --pdf.
    """
    from padlab.report.details import read_details
    from padlab.report.output import check_document_output

    given = context.params
    if given["details"]:
        read_details(given["details"])
    if given["pdf"]:
        check_document_output(Path(given["pdf"]), inputs, overwrite=given["overwrite"])
        return
    for name in list(DOCUMENT)[3 if has_report else 1 :]:
        if given[name] is not None:
            raise PadlabError(
                f"--{name} is printed on the PDF, and no PDF was asked for. Add --pdf FILE.",
                "unused_option",
            )


def write_document(context: Context, result: Any, title: str | None) -> Path | None:
    given = context.params
    if not given["pdf"]:
        return None
    command = as_typed(*map(result.origin.without_folders, context.meta["typed"]))
    result = replace(result, origin=replace(result.origin, command=command))
    details = {
        name: given[name] for name in ("details", "laboratory", "client", "date", "overwrite")
    }
    path: Path = result.save_pdf(given["pdf"], title=given["title"] or title, **details)
    return path


def finish(
    context: Context, result: Any, in_words: Callable[[Any, bool], None], title: str | None
) -> None:
    """Write and print what the options ask for, and exit with the verdict."""
    out, overwrite = context.params["out"], context.params["overwrite"]
    title = context.params["title"] or title
    report = None
    if out:
        from padlab.report.details import read_details

        named = {key.title(): context.params[key] for key in ("laboratory", "client", "date")}
        details = read_details(context.params["details"]) | {k: v for k, v in named.items() if v}
        report = result.save(out, title=title, details=details, overwrite=overwrite)
    document = write_document(context, result, title)
    if context.params["as_json"]:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        with_tables = bool(context.params["tables"])
        in_words(result, with_tables)
        written = {"Report": report, "Document": document}
        places = "\n".join(f"{name}: {path}" for name, path in written.items() if path)
        print(printable(f"{'' if with_tables else _NO_TABLES}\n{places or _NO_REPORT}"))
    exit_with(result.verdict)


def exit_with(verdict: str | None) -> None:
    if verdict in _EXIT_CODES:
        raise Exit(_EXIT_CODES[verdict])
