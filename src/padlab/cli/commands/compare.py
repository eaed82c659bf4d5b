from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.support.errors import PadlabError

_EACH = "Give it once for each table, in order, with - for a table that has none."
_ALL_OR_EACH = "Give it once for all tables, or once for each in order, with - to skip one."


@audit_options.with_audit_options
def compare(
    context: Context,
    scores: Annotated[list[Path], Argument(help="Two or more score tables of the same captures.")],
    dev: Annotated[
        list[str] | None,
        Option(metavar="SCORES", help=f"Dev scores to choose a threshold on. {_EACH}"),
    ] = None,
    threshold: Annotated[
        list[str] | None, Option(metavar="T", help=f"A detector's threshold. {_ALL_OR_EACH}")
    ] = None,
    higher_is: Annotated[
        list[str] | None,
        Option(metavar="bona_fide|attack", help=f"What a higher score means. {_ALL_OR_EACH}"),
    ] = None,
    name: Annotated[
        list[str] | None, Option(help=f"A detector's name in the report. {_EACH}")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The detector that the others are compared with. [default: the first]",
        ),
    ] = None,
) -> None:
    """Compare detectors on the same captures."""
    from padlab.auditing.compare import Candidate, names_for
    from padlab.report.terminal import print_comparison

    count = len(scores)
    devs = [Path(typed) if typed else None for typed in _for_each(dev, count, "--dev")]
    thresholds = _for_each(threshold, count, "--threshold", or_one=True)
    directions = _for_each(higher_is, count, "--higher-is", or_one=True)
    names = _for_each(name, count, "--name")
    shared_columns, own_columns = _columns(context.params["column"] or [], count)
    candidates = []
    for n, default_name in enumerate(names_for(scores)):
        if devs[n] and thresholds[n]:
            raise PadlabError(
                f"{scores[n]} has both --dev and --threshold, and only one can set its threshold. "
                "Write - in place of the other.",
                "conflicting_options",
            )
        rule = (devs[n], _number(thresholds[n]), directions[n] or "bona_fide")
        candidates.append(
            Candidate(names[n] or default_name, scores[n], *rule, columns=own_columns[n])
        )
    audit_options.check_outputs(context, [*scores, *devs])
    own = ("dev", "threshold", "higher_is", "name", "column", *audit_options.OUTPUTS)
    typed = options.typed_options(context, *own)
    result = padlab.compare(candidates, columns=shared_columns, **typed)
    audit_options.finish(context, result, print_comparison, None)


def _for_each(
    typed: list[str] | None, count: int, option: str, *, or_one: bool = False
) -> list[str | None]:
    typed = typed or ["-"] * count
    if or_one and len(typed) == 1:
        typed = typed * count
    if len(typed) != count:
        raise PadlabError(
            f"There are {count} score tables and {len(typed)} of {option}. Give it once for each "
            f"table, in order, and write {option} - for a table that has none.",
            "bad_option",
        )
    return [None if value == "-" else value for value in typed]


def _columns(typed: list[str], count: int) -> tuple[dict[str, str], list[dict[str, str]]]:
    """Return the --column mappings that all tables share, and those of each table.

    A column that is mapped once applies to all tables. Otherwise it is mapped for each, in order.
    """
    from padlab.tables.header import column_name

    given: dict[str, list[str]] = {}
    for item in typed:
        ((ours, theirs),) = options.pairs([item], "--column").items()
        given.setdefault(column_name(ours), []).append(theirs)
    shared = {ours: names[0] for ours, names in given.items() if len(names) == 1}
    each: list[dict[str, str]] = [{} for _ in range(count)]
    for ours, names in given.items():
        if ours in shared:
            continue
        if len(names) != count:
            raise PadlabError(
                f"There are {count} score tables and {len(names)} of --column {ours}=. Give it "
                f"once for all, or once for each table in order, with {ours}=- to skip a table.",
                "bad_option",
            )
        for own, name in zip(each, names, strict=True):
            if name != "-":
                own[ours] = name
    return shared, each


def _number(typed: str | None) -> float | None:
    try:
        return None if typed is None else float(typed)
    except ValueError:
        raise PadlabError(
            f"--threshold takes a number, or - for none; got '{typed}'.", "bad_option"
        ) from None
