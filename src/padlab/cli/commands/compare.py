from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.errors import PadlabError

_EACH = "Once for each table, in order; - skips a table."


def compare(
    context: Context,
    scores: Annotated[list[Path], Argument(help="Two or more score tables of the same captures.")],
    dev: Annotated[
        list[str] | None, Option(metavar="SCORES", help=f"Scores to choose a threshold on. {_EACH}")
    ] = None,
    threshold: Annotated[
        list[str] | None, Option(metavar="T", help=f"{_EACH} Given once, it holds for all.")
    ] = None,
    higher_is: Annotated[
        list[str] | None,
        Option(metavar="bona_fide|attack", help=f"{_EACH} Given once, it holds for all."),
    ] = None,
    name: Annotated[list[str] | None, Option(help=f"A detector's name. {_EACH}")] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="What gaps are set against. [default: the first]")
    ] = None,
    operating_point: options.OperatingPoint = None,
    by: options.By = None,
    merge: audit_options.Merge = None,
    require: audit_options.Require = None,
    margin: audit_options.Margin = 0.01,
    labels: audit_options.Labels = None,
    key: audit_options.Key = None,
    column: options.Columns = None,
    bona_fide_label: options.BonaFideLabel = None,
    attack_label: options.AttackLabel = None,
    failure_code: audit_options.FailureCode = None,
    where: audit_options.Where = None,
    one_person_per: audit_options.OnePersonPer = None,
    encoding: options.Encoding = None,
    out: audit_options.Out = None,
    pdf: audit_options.Pdf = None,
    title: audit_options.Title = None,
    laboratory: audit_options.Laboratory = None,
    client: audit_options.Client = None,
    date: audit_options.Date = None,
    as_json: audit_options.AsJson = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Set detectors side by side on the same captures."""
    from padlab.auditing.compare import Candidate, names_for
    from padlab.report.output import check_report_output
    from padlab.report.terminal import print_comparison

    count = len(scores)
    devs = [Path(typed) if typed else None for typed in _for_each(dev, count, "--dev")]
    thresholds = _for_each(threshold, count, "--threshold", or_one=True)
    directions = _for_each(higher_is, count, "--higher-is", or_one=True)
    names = _for_each(name, count, "--name")
    shared_columns, own_columns = _columns(column or [], count)
    candidates = []
    for n, default_name in enumerate(names_for(scores)):
        if devs[n] and thresholds[n]:
            raise PadlabError(f"{scores[n]} has both --dev and --threshold. Write - for one.")
        rule = (devs[n], _number(thresholds[n]), directions[n] or "bona_fide")
        candidates.append(
            Candidate(names[n] or default_name, scores[n], *rule, columns=own_columns[n])
        )
    if out:
        check_report_output(out, [*scores, *devs, labels], overwrite=overwrite)
    audit_options.check_document(context, [*scores, *devs, labels], titles_out=bool(out))
    result = padlab.compare(
        candidates,
        operating_point=operating_point,
        by=by or (),
        merge=merge,
        require=require,
        baseline=baseline,
        margin=margin,
        labels=labels,
        key=key,
        columns=shared_columns,
        bona_fide_label=bona_fide_label,
        attack_label=attack_label,
        failure_code=failure_code,
        where=where,
        one_person_per=one_person_per,
        encoding=encoding,
    )
    audit_options.finish(context, result, print_comparison, title)


def _for_each(
    typed: list[str] | None, count: int, option: str, *, or_one: bool = False
) -> list[str | None]:
    typed = typed or ["-"] * count
    if or_one and len(typed) == 1:
        typed = typed * count
    if len(typed) != count:
        raise PadlabError(
            f"There are {count} score tables and {len(typed)} of {option}. Give it once for each "
            f"table, in order, and write {option} - for a table that has none."
        )
    return [None if value == "-" else value for value in typed]


def _columns(typed: list[str], count: int) -> tuple[dict[str, str], list[dict[str, str]]]:
    """A column mapped once holds for all the tables. Otherwise it is mapped for each, in order."""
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
                f"once for all, or once for each table in order, with {ours}=- to skip a table."
            )
        for own, name in zip(each, names, strict=True):
            if name != "-":
                own[ours] = name
    return shared, each


def _number(typed: str | None) -> float | None:
    try:
        return None if typed is None else float(typed)
    except ValueError:
        raise PadlabError(f"--threshold takes a number, or - for none; got '{typed}'.") from None
