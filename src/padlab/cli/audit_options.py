"""What `audit` and `compare` share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from padlab.cli.options import Repeated, repeatable
from padlab.progress import printable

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
Out = Annotated[Path | None, Option(metavar="DIR", help="A folder for the report.")]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON, and nothing else.")]


def show(
    result: Any, in_words: Callable[[Any], None], report: Path | None, *, as_json: bool
) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        return
    in_words(result)
    no_report = "For the report with plots and every rate, add --out DIR."
    print(printable(f"\nReport: {report}" if report else f"\n{no_report}"))
