from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.cli.options import Repeated, repeatable
from padlab.errors import PadlabError


def audit(
    context: Context,
    scores: Annotated[Path, Argument(help="A score table, from padlab or from anyone else.")],
    dev: Annotated[
        Path | None, Option(metavar="SCORES", help="Scores to choose the threshold on.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="A threshold on the scale of the scores.")
    ] = None,
    group_threshold: Annotated[
        Repeated, repeatable("VALUE=T", "One group's own threshold, as in dark=0.4.")
    ] = None,
    group_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column whose values have own thresholds.")
    ] = None,
    operating_point: options.OperatingPoint = None,
    by: options.By = None,
    merge: audit_options.Merge = None,
    require: audit_options.Require = None,
    higher_is: Annotated[
        Literal["bona_fide", "attack"], Option(help="What a higher score means.")
    ] = "bona_fide",
    margin: audit_options.Margin = 0.01,
    video_score: Annotated[
        Literal["median", "mean"], Option(help="How a video's frames give its score.")
    ] = "median",
    attack_scores: Annotated[
        Path | None,
        Option(metavar="FILE", help="The attacks' list; SCORES is the bona fide."),
    ] = None,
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
    """Say how good a detector is, for whom, and how sure that is."""
    from padlab.report.output import check_report_output
    from padlab.report.terminal import print_audit

    if threshold is not None and dev:
        raise PadlabError("--threshold and --dev both set the threshold. Give one of them.")
    inputs = [scores, dev, labels, attack_scores]
    if out:
        check_report_output(out, inputs, overwrite=overwrite)
    audit_options.check_document(context, inputs, titles_out=bool(out))
    own = ("group_threshold", "out", "as_json", "overwrite", *audit_options.DOCUMENT)
    typed = options.typed_options(context, *own)
    result = padlab.audit(
        scores, group_thresholds=_group_thresholds(group_threshold or []), **typed
    )
    audit_options.finish(context, result, print_audit, title or f"Audit of {scores.name}")


def _group_thresholds(typed: list[str]) -> dict[str, float]:
    from padlab.tables.values import value_key

    thresholds: dict[str, float] = {}
    for item in typed:
        name, _, number = item.rpartition("=")  # a group may be called >=65
        if value_key(name) in map(value_key, thresholds):
            raise PadlabError(f"--group-threshold names '{name}' twice. Give it one threshold.")
        with suppress(ValueError):
            if name.strip():
                thresholds[name.strip()] = float(number)
                continue
        raise PadlabError(f"--group-threshold takes VALUE=T, such as dark=0.4; got '{item}'.")
    return thresholds
