from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import padlab
from padlab.cli import audit_options, options
from padlab.cli.options import Repeated, repeatable
from padlab.support.errors import PadlabError


@audit_options.with_audit_options
def audit(
    context: Context,
    scores: Annotated[
        Path,
        Argument(help="A table of scores or decisions, from padlab or from any other detector."),
    ],
    name: Annotated[
        str | None,
        Option(
            help="The detector's name, for the report's title. [default: the detector or product "
            "in --details, or the run that holds SCORES]"
        ),
    ] = None,
    dev: Annotated[
        Path | None,
        Option(
            metavar="SCORES",
            help="A score table of other captures (the dev set), on which the threshold is chosen.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="The threshold, on the same scale as the scores.")
    ] = None,
    group_threshold: Annotated[
        Repeated,
        repeatable("VALUE=T", "A threshold for one group of --group-column, as in dark=0.4."),
    ] = None,
    group_column: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column whose groups --group-threshold names."),
    ] = None,
    higher_is: Annotated[
        Literal["bona_fide", "attack"], Option(help="What a higher score means.")
    ] = "bona_fide",
    video_score: Annotated[
        Literal["median", "mean"],
        Option(help="How to combine the scores of a video's frames into one."),
    ] = "median",
    attack_scores: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A separate list of the attacks' scores. SCORES then holds only the bona fide "
            "scores.",
        ),
    ] = None,
) -> None:
    """Report a detector's error rates from its scores.

    The report says how good the detector is, for whom it is worst, and how certain those results
    are.
    """
    from padlab.report.terminal import print_audit

    if threshold is not None and dev:
        raise PadlabError(
            "--threshold and --dev both set the threshold. Give one of them.", "conflicting_options"
        )
    audit_options.check_outputs(context, [scores, dev, attack_scores])
    typed = options.typed_options(context, "name", "group_threshold", *audit_options.OUTPUTS)
    result = padlab.audit(
        scores, group_thresholds=_group_thresholds(group_threshold or []), **typed
    )
    name = name or _detector_name(scores, context.params["details"])
    audit_options.finish(context, result, print_audit, f"Audit of {name}")


def _detector_name(scores: Path, details: str | None) -> str:
    """Name the detector as well as possible, since a score table does not say which made it."""
    from padlab.report.details import read_details
    from padlab.runs.folder import RunFolder

    stated, run = read_details(details), scores.absolute().parent
    for label in ("Detector", "Detector name", "Product", "Product name"):
        if stated.get(label):
            return stated[label]
    folder = RunFolder(run)
    if folder.detector.is_dir() and scores.absolute() in map(folder.scores, ("test", "dev")):
        return f"the detector of the run {run.name}"
    return f"the detector behind {scores.name}"


def _group_thresholds(typed: list[str]) -> dict[str, float]:
    from padlab.tables.names import value_key

    thresholds: dict[str, float] = {}
    for item in typed:
        name, _, number = item.rpartition(
            "="
        )  # A group's name may hold an equals sign, as >=65 does.
        if value_key(name) in map(value_key, thresholds):
            raise PadlabError(
                f"--group-threshold names '{name}' twice. Give it one threshold.",
                "conflicting_options",
            )
        with suppress(ValueError):
            if name.strip():
                thresholds[name.strip()] = float(number)
                continue
        raise PadlabError(
            f"--group-threshold takes VALUE=T, such as dark=0.4; got '{item}'.", "bad_option"
        )
    return thresholds
