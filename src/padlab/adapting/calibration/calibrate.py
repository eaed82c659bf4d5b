"""Calibrate a detector on captures from a new camera, and measure how its errors change."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray
from propcache.api import cached_property

from padlab.adapting.calibration.fitting import Fitted, ScoredCaptures, fit
from padlab.adapting.labels import FEWEST_OF_A_CLASS, LabelReview, among, files_of, review_labels
from padlab.adapting.lowering import known_attacks_text
from padlab.auditing.audit import audit
from padlab.auditing.cautions import SYNTHETIC
from padlab.auditing.summary import Summary
from padlab.data.file_facts import with_files_examined
from padlab.data.reading import Reading
from padlab.data.samples import Samples
from padlab.data.sources import SampleSource, load_samples
from padlab.data.splitting.folds import Folds, best_folds
from padlab.data.splitting.splits import fitted_rows
from padlab.graphs.heads import LinearHead, head_of, with_head
from padlab.metrics.rates import Scores
from padlab.metrics.thresholds import OperatingPoint
from padlab.ready.catalogue import find_detector
from padlab.runtime.folder import check_detector_output, detector_folder, write_detector
from padlab.runtime.judge import Roi
from padlab.runtime.spec import WITHOUT_ATTACKS, FittedRole, StoredDetector, Threshold
from padlab.scoring.detector import Detector
from padlab.scoring.rows import check_rows
from padlab.support.advice import CodedWarning, codes
from padlab.support.errors import PadlabError
from padlab.support.options import option, with_keywords
from padlab.tables.columns import DIGEST, FRAME
from padlab.tables.labels import ATTACK, BONA_FIDE, attack_counts, is_bona_fide


@dataclass(frozen=True)
class Calibration:
    """The result of `calibrate`: the new detector, and its error rates before and after."""

    path: Path
    """The folder that holds the new detector."""
    threshold: Threshold
    old_threshold: float
    head_refitted: bool
    before: Summary = field(repr=False)
    after: Summary = field(repr=False)
    """The rates of the new detector itself, on the captures that calibrated it."""
    cross_validated: Summary = field(repr=False)
    """The rates when each capture is judged by a calibration fitted on the other folds."""
    folds: int
    known_attacks: str
    """A sentence on how the attacks that the original detector was tested on fare now."""
    left_out: tuple[str, ...]
    """The files that are labelled live but clearly called attacks, and so calibrated nothing."""
    warnings: tuple[str, ...]

    @cached_property
    def detector(self) -> Detector:
        return Detector.load(self.path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 2,
            "threshold": self.threshold.value,
            "old_threshold": self.old_threshold,
            "operating_point": self.threshold.operating_point,
            "head_refitted": self.head_refitted,
            "folds": self.folds,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "cross_validated": self.cross_validated.to_dict(),
            "known_attacks": self.known_attacks,
            "left_out": list(self.left_out),
            "warnings": list(self.warnings),
            "warning_codes": codes(self.warnings),
        }


@with_keywords
def calibrate(
    detector: str | os.PathLike[str],
    samples: SampleSource,
    *,
    out: str | os.PathLike[str],
    operating_point: str | None = None,
    refit_head: bool = False,
    labels_checked: bool = False,
    roi: Roi = "auto",
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Calibration:
    """Adapt a detector to a new camera, and write the result as a new detector.

    A detector can rank a new camera's captures well and still have its threshold in the wrong
    place. This sets a new threshold from a few dozen captures of several people. The original
    detector is never changed.

    Parameters
    ----------
    detector : str or path
        A detector folder, a run folder, or the name of a ready detector such as "padlab-face".
    samples : Samples, path, list of paths or data frame
        Labelled captures from the new camera, in any form that `load_samples` takes. Captures
        that the detector was fitted on are left out. If any rows have the split train or dev,
        only those are used.
    out : str or path
        The folder to write the new detector to.
    operating_point : str, default=None
        How to choose the threshold: "eer", or a target such as "bpcer=0.05" or "apcer=0.05". The
        default is "eer", or "bpcer=0.05" if the samples have no attacks. A target of 0.05 needs at
        least 20 captures, and "eer" needs 10 of each class.
    refit_head : bool, default=False
        Also refit the detector's last linear layer. This needs 10 captures of each class.
    labels_checked : bool, default=False
        Say that you have looked at the live captures that the detector rejects, and that they are
        live. Otherwise those that it clearly calls attacks are left out, and the others can lower
        the threshold only a little.
    roi : {"auto", "none"}, default="auto"
        "auto" finds the face or fingertip in each capture. "none" uses the whole image, and the
        new detector then does too.
    overwrite : bool, default=False
        Replace an earlier detector at `out`.
    **reading
        The options of `load_samples`, such as `where` and `bona_fide_label`.

    Returns
    -------
    Calibration
        It has the new `detector`, its `path`, its `threshold` (the number is `threshold.value`),
        the `old_threshold`, `warnings`, and the files that were `left_out`. `before` and `after`
        are the two detectors' error rates on these captures, and `cross_validated` holds those to
        expect on new ones. `to_dict()` gives the figures as plain values.

    Raises
    ------
    PadlabError
        If there are too few captures, if most live captures are clearly called attacks, or if
        the camera needs a far lower threshold and there are fewer than 10 attacks to measure the
        effect.

    Examples
    --------
    >>> import padlab
    >>> result = padlab.calibrate("runs/a", "manifest.csv", operating_point="bpcer=0.25", out="new")
    >>> result.threshold.operating_point
    'bpcer=0.25'
    >>> result.after.bpcer.total  # These are the live captures that the run had not seen.
    8
    """
    stored, out = find_detector(Path(detector)), Path(out)
    original = detector_folder(Path(detector))
    places = (out, *out.resolve().parents) if original.exists() else ()
    if any(place.exists() and place.samefile(original) for place in places):
        raise PadlabError(
            f"{option('out')} is in the original detector's folder, {original}, which calibrate "
            f"never changes. Choose another {option('out')}.",
            "bad_output",
        )
    check_detector_output(out, overwrite=overwrite)
    samples = with_files_examined(load_samples(samples, **reading))
    if stored.spec.threshold.by_group:
        raise PadlabError(
            "This detector has a threshold for each group, and calibrate sets a single one. Add "
            "the new captures to the training data, and run `padlab run` again.",
            "unsupported",
        )
    start = _head_to_refit(stored) if refit_head else None
    table, left_out = _new_captures(stored, samples)
    has_attacks = bool((table["label"] == ATTACK).any())
    point = OperatingPoint.parse(operating_point or ("eer" if has_attacks else WITHOUT_ATTACKS))
    _require_enough(table, point, refit_head, left_out)

    judge = Detector(stored, roi=roi).for_choosing_threshold()
    results = check_rows(judge, table, "Scoring", lambda _, result: result, embed=refit_head)
    answered = np.array([result.score is not None for result in results])
    if reasons := Counter(result.reason for result in results if result.reason):
        mostly = reasons.most_common(1)[0][0]
        left_out.append(
            CodedWarning(
                f"Captures left out because they got no decision: {reasons.total():,}. The most "
                f"common reason was: {mostly.rstrip('.')}.",
                "captures_declined",
            )
        )
    scored = table.with_columns(score=pl.Series([r.score for r in results], dtype=pl.Float64))
    captures = ScoredCaptures(scored, [result.outputs for result in results]).where(answered)
    review = review_labels(captures.table, stored.spec.threshold, checked=labels_checked)
    left_out += review.left_out_warnings
    usable = ~captures.table.select(among(review.left_out)).to_series().to_numpy()
    used = captures.where(usable)
    _require_enough(used.table, point, refit_head, left_out)

    chosen_on = _describe_captures(used.table, refit_head, samples.synthetic)
    fitted = fit(used, point, start, review, chosen_on)
    threshold, old = fitted.guarded.required(), stored.spec.threshold.value

    # The captures that were left out still count in every rate, so that leaving out flatters none.
    folds, margins = best_folds(used.table), captures.scores(fitted.head) - threshold.value
    before = _summary(table, answered, captures.scores() - old)
    after = _summary(table, answered, margins)
    margins[usable] = _margins_out_of_fold(used, folds, point, start, review, threshold.value)
    expected = _summary(table, answered, margins)
    calibrated = _calibrated(stored, used, fitted, synthetic=samples.synthetic)
    warnings = [
        *([SYNTHETIC] if samples.synthetic else []),
        *fitted.guarded.held_back,
        *(review.doubted_warnings if refit_head else []),
        *_cautions(before, after, folds, lowered=threshold.value < old),
        *left_out,
    ]
    if stored.spec.limits.clear_attack is not None and (before.bpcer.errors or after.bpcer.errors):
        warnings.append(
            CodedWarning(
                "These figures count every score below the threshold as a rejection. In use, a "
                "capture of borderline quality gets advice and no decision instead.",
                "low_scores_counted",
            )
        )
    if roi == "none" and stored.finder:
        spec = calibrated.spec.model_copy(update={"finder": None})
        calibrated = replace(calibrated, spec=spec, finder=None)
        warnings.append(
            CodedWarning(
                "The threshold was set on whole images, so the new detector has no finder and "
                "always scores the whole image.",
                "finder_dropped",
            )
        )
    write_detector(calibrated, out)
    return Calibration(
        path=out,
        threshold=threshold,
        old_threshold=old,
        head_refitted=refit_head,
        before=before,
        after=after,
        cross_validated=expected,
        folds=len(folds.held_out()),
        known_attacks=_known_attacks(stored.spec.threshold, threshold, refit_head),
        left_out=tuple(files_of(review.left_out)),
        warnings=tuple(warnings),
    )


def _known_attacks(old: Threshold, new: Threshold, refit_head: bool) -> str:
    unmeasured = "The effect on attacks from other cameras is unmeasured, because"
    if refit_head:
        return f"{unmeasured} the refitted head gives them new scores."
    return known_attacks_text(old, new.value) or f"{unmeasured} the original stores no such scores."


def _head_to_refit(stored: StoredDetector) -> LinearHead:
    head = head_of(stored.classifier)
    if head is None:
        raise PadlabError(
            "This detector has no linear head that padlab can refit, as with any imported model. "
            f"Omit {option('refit_head', True)} to set only its threshold.",
            "unsupported",
        )
    return head


def _new_captures(stored: StoredDetector, samples: Samples) -> tuple[pl.DataFrame, list[str]]:
    """Return the rows to calibrate on, and a sentence for each reason that others are left out."""
    table = samples.table
    unseen = table.filter(~pl.col(DIGEST).is_in(list(stored.fitted)))
    usable = _without_test_rows(unseen)
    identity = [DIGEST, FRAME]
    conflicting = unseen.filter(pl.col("label").n_unique().over(identity) > 1)
    if conflicting.height:
        raise PadlabError(
            f"{samples.name}: {conflicting['path'][0]} is listed both as bona fide and as an "
            "attack, under this name or as a copy under another. Remove the one with the wrong "
            "label.",
            "conflicting_labels",
        )
    distinct = usable.unique(identity, keep="first", maintain_order=True)
    counts = {
        "the detector was fitted on them": table.height - unseen.height,
        "their split is test or unused": unseen.height - usable.height,
        "they are copies of others": usable.height - distinct.height,
    }
    return distinct, [
        CodedWarning(f"Captures left out because {why}: {n:,}.", "rows_left_out")
        for why, n in counts.items()
        if n
    ]


def _without_test_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep only the train and dev rows, if there are any, so that test rows stay unseen."""
    return fitted_rows(rows) if fitted_rows(rows).height else rows


def _require_enough(
    table: pl.DataFrame, point: OperatingPoint, refit_head: bool, left_out: list[str]
) -> None:
    live, kinds = table.filter(label=BONA_FIDE).height, attack_counts(table)
    goal, fix = (f"The operating point {point}", f"choose another {option('operating_point')}")
    needs = [(goal, fix, *need) for need in point.needs(live, kinds) if point.kind != "eer"]
    if refit_head or point.kind != "bpcer":
        why = (
            (option("refit_head", True), f"omit {option('refit_head', True)}")
            if refit_head
            else (goal, fix)
        )
        classes = {"bona fide": live, "attack": sum(kinds.values())}
        needs += [(*why, name, count, FEWEST_OF_A_CLASS) for name, count in classes.items()]
    for goal, fix, name, count, fewest in needs:
        if count < fewest:
            lack = f"{goal} needs at least {fewest:,} {name} captures, and there are {count:,}."
            raise PadlabError(
                " ".join([*left_out, lack, f"Add captures, or {fix}."]), "too_few_captures"
            )


def _margins_out_of_fold(
    captures: ScoredCaptures,
    folds: Folds,
    point: OperatingPoint,
    start: LinearHead | None,
    review: LabelReview,
    written: float,
) -> Scores:
    """Return each capture's score minus the threshold that the other folds give.

    If only the threshold changes, each fold's stays on the same side of the old one as `written`,
    the new detector's. Otherwise a detector that accepts more could be expected to accept less.
    """
    margins, old = np.empty(captures.table.height), review.start.value
    side = (old if written >= old else 0.0, old if written <= old else 1.0)
    for held_out in folds.held_out():
        fitted = fit(captures.where(~held_out), point, start, review)
        value = fitted.guarded.threshold.value
        value = value if fitted.head else float(np.clip(value, *side))
        margins[held_out] = captures.where(held_out).scores(fitted.head) - value
    return margins


def _summary(table: pl.DataFrame, answered: NDArray[np.bool_], margins: Scores) -> Summary:
    """Count errors from `margins`, which are each scored row's score minus its threshold.

    Margins stand in for scores because each fold has its own threshold.
    """
    scores = np.full(table.height, np.nan)
    scores[answered] = margins >= 0
    kept = ("label", "attack_type", "subject", "video")
    overall = audit(table.select(kept).with_columns(score=scores), threshold=0.5).overall
    return replace(overall, threshold_free=None)


def _describe_captures(table: pl.DataFrame, refit_head: bool, synthetic: bool) -> str:
    """Return the threshold's `chosen_on` text, with {} in place of the number of captures."""
    source = "{} synthetic calibration captures" if synthetic else "{} calibration captures"
    if refit_head:
        source = f"out-of-fold predictions on {source}, which also refitted the head"
    if is_bona_fide(table).all():
        source += ", all bona fide, so APCER there is unmeasured"
    return source


def _calibrated(
    stored: StoredDetector, captures: ScoredCaptures, fitted: Fitted, *, synthetic: bool
) -> StoredDetector:
    threshold, head = fitted.guarded.threshold, fitted.head
    role: FittedRole = "train" if head else "dev"
    changes: dict[str, object] = {
        "threshold": threshold,
        "synthetic": stored.spec.synthetic or synthetic,
    }
    if taught := stored.spec.taught:
        seen = Counter(taught.real_attacks) + Counter(attack_counts(captures.table))
        changes["taught"] = taught.model_copy(update={"real_attacks": dict(seen)})
    return replace(
        stored,
        spec=stored.spec.model_copy(update=changes),
        classifier=with_head(stored.classifier, head) if head else stored.classifier,
        fitted={**stored.fitted, **dict.fromkeys(captures.table[DIGEST], role)},
    )


def _cautions(before: Summary, after: Summary, folds: Folds, *, lowered: bool) -> Iterator[str]:
    if not after.apcer_pooled.total:
        risk = " The threshold fell, so more attacks may pass." if lowered else ""
        yield (
            CodedWarning(
                f"No attacks were scored, so APCER on this camera is unmeasured.{risk} Add attack "
                "captures to measure it.",
                "missing_class",
            )
        )
    old, new = ((s.bpcer.errors, s.apcer_pooled.errors) for s in (before, after))
    if new != old and all(now >= then for now, then in zip(new, old, strict=True)):
        gain = (
            ""
            if after.apcer_pooled.total
            else " With no attacks among them, any gain against attacks is unknown."
        )
        yield CodedWarning(
            f"On these captures the new detector makes more errors than the original.{gain}",
            "no_gain",
        )
    if new == old and lowered and after.apcer_pooled.total:
        yield CodedWarning(
            "The threshold fell, and that gains nothing on these captures. Keep the original.",
            "no_gain",
        )
    if not folds.by_subject:
        yield (
            CodedWarning(
                "Cross-validation could not keep people apart, so the expected rates may be "
                "optimistic for new people. Capture several people, and name them in a subject "
                "column.",
                "unnamed_subjects",
            )
        )
