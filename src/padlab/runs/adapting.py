"""Adapting padlab-face in a run: guarding against wrong labels, and saying what changed."""

from dataclasses import dataclass, replace

import polars as pl

from padlab.adapting.labels import LabelReview, among, review_labels
from padlab.adapting.lowering import guarded_threshold, known_attacks_text
from padlab.data.splitting.folds import dev_rows
from padlab.export.deployed import Exported, describe_dev
from padlab.graphs.heads import LinearHead, head_of
from padlab.ready import padlab_face
from padlab.runs.packaging import package
from padlab.runs.run_setup import RunSetup, require_enough_captures
from padlab.runtime.classifier import Classifier
from padlab.runtime.judge import Judge
from padlab.runtime.spec import Threshold
from padlab.scoring.rows import score_rows
from padlab.scoring.thresholds import decided_at, point_of
from padlab.support.advice import CodedWarning, code_of, facts
from padlab.support.errors import PadlabError
from padlab.support.progress import log
from padlab.tables.columns import FOLD
from padlab.tables.labels import ATTACK, BONA_FIDE, attack_counts, is_bona_fide
from padlab.training.job import Job, Trained
from padlab.training.probe import adaptation


@dataclass(frozen=True)
class Adapted:
    setup: RunSetup
    """The setup, in which the training rows that were left out have the split unused."""
    trained: Trained
    exported: Exported
    caveat: str | None
    """What was left out or held back. Like `changes`, it names no file."""
    changes: tuple[str, ...]
    """Sentences on what the detector gained and gave up, compared with padlab-face."""


def adapt(setup: RunSetup, job: Job) -> Adapted:
    """Review the live labels, fit the head on those that may be used, and set the threshold."""
    start, classifier = padlab_face.card().spec.threshold, adaptation.starting_classifier(job)
    scores = adaptation.starting_scores(job, classifier)
    review = review_labels(scores, start, checked=bool(setup.settings.labels_checked))
    setup, job = _following(review, setup, job)

    trained = adaptation.train(job)
    head = head_of(trained.form.graph) if trained.form else None
    assert head is not None
    # A fold whose rows were all left out has no head of its own, since it took no part in the fit.
    folds = setup.samples.table[FOLD].drop_nulls().n_unique()
    trained = replace(trained, fold_heads=(*trained.fold_heads, *[head] * folds)[:folds])

    exported, held_back = _with_threshold(package(setup, trained), setup, review)
    changes = (
        *_changes_on_dev(setup, exported, classifier, start),
        *_changes_on_known_captures(start, exported.detector.spec.threshold, head),
    )
    warnings = facts([*review.left_out_warnings, *held_back])
    caveat = CodedWarning(" ".join(warnings), code_of(warnings[0])) if warnings else None
    return Adapted(setup, trained, exported, caveat, changes)


def _following(review: LabelReview, setup: RunSetup, job: Job) -> tuple[RunSetup, Job]:
    """Take the rows that are left out from the job, and mark those that are doubted.

    A row that is left out keeps its fold, or its place in dev, so it still counts in dev's rates.
    """
    left_out = among(review.left_out)
    try:
        require_enough_captures(
            pl.concat([job.train, job.dev]).filter(~left_out),
            point_of(setup.settings.operating_point),
            live_only=not review.attacks,
            advice="Add live captures of more subjects.",
        )
    except PadlabError as error:
        raise PadlabError(" ".join([*review.left_out_warnings, str(error)]), error.code) from None
    for warning in (warnings := [*review.left_out_warnings, *review.doubted_warnings]):
        log.warning(warning)
    unused = pl.when(left_out, split="train").then(pl.lit("unused")).otherwise("split")
    table = setup.samples.table.with_columns(split=unused)
    train = job.train.filter(~left_out).with_columns(
        among(review.doubted).alias(adaptation.DOUBTED)
    )
    samples = setup.samples.changed(table, *facts(warnings))
    return replace(setup, samples=samples), replace(job, train=train)


def _with_threshold(
    exported: Exported, setup: RunSetup, review: LabelReview
) -> tuple[Exported, list[str]]:
    """Choose the threshold, if an operating point asks for one, and return any warning about it."""
    point, scores = point_of(setup.settings.operating_point), exported.dev_scores
    if point is None:
        return exported, []
    usable = scores.drop_nulls("score").filter(~among(review.left_out))
    point.require_support(int(is_bona_fide(usable).sum()), attack_counts(usable))
    guarded = guarded_threshold(
        scores,
        point,
        describe_dev(scores),
        review,
        new_head=True,
        per_group=setup.settings.group_thresholds,
    )
    threshold = guarded.required()
    for warning in guarded.held_back:
        log.warning(warning)
    spec = exported.detector.spec.model_copy(update={"threshold": threshold})
    detector, scores = replace(exported.detector, spec=spec), decided_at(scores, threshold)
    return replace(exported, detector=detector, dev_scores=scores), list(guarded.held_back)


def _changes_on_dev(
    setup: RunSetup, exported: Exported, classifier: Classifier, start: Threshold
) -> list[str]:
    """Count both detectors' errors on the dev rows, which the new head was not fitted on."""
    judge = Judge(exported.detector, classifier=classifier).for_choosing_threshold()
    before = score_rows(judge, dev_rows(setup.samples.table), "Scoring dev with padlab-face")
    table = exported.dev_scores.select("label", after="decision").with_columns(
        before=decided_at(before, start)["decision"]
    )

    def change(label: str, wrong: str) -> str:
        rows = table.filter(label=label)
        was, now = ((rows[when] == wrong).sum() for when in ("before", "after"))
        return f"from {was:,} to {now:,} of {rows.height:,}"

    return [
        "Compared with padlab-face on dev, the live captures that are called attacks go "
        f"{change(BONA_FIDE, ATTACK)}.",
        "Dev has no attacks, so what that costs on your cameras is unmeasured. Attacks there can "
        "gain as much as the live captures do."
        if is_bona_fide(table).all()
        else f"The attacks that are accepted go {change(ATTACK, BONA_FIDE)}.",
    ]


def _changes_on_known_captures(start: Threshold, new: Threshold, head: LinearHead) -> list[str]:
    shipped = padlab_face.head_statistics()
    live, attacks = (adaptation.change_on(c, head)[0] for c in (shipped.bona_fide, shipped.attacks))
    means = (
        "On padlab-face's own training data, the mean log odds change by "
        f"{live:+.1f} for live captures and by {attacks:+.1f} for attacks."
    )
    text = known_attacks_text(start, min([new.value, *new.by_group.values()]), attacks)
    method = "The new shares are estimates, made by adding the mean change to each stored score."
    return [means, text, method] if text else [means]
