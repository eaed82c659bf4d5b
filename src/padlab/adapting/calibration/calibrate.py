"""From a detector and captures of a new camera to a new detector, and what that changes."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.adapting.calibration.fitting import Fitted, ScoredCaptures, fit
from padlab.adapting.calibration.lowering import baseline_of, evidence_against
from padlab.auditing.audit import audit
from padlab.auditing.cautions import SYNTHETIC
from padlab.auditing.summary import Summary
from padlab.data.file_facts import identified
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
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option, with_keywords
from padlab.tables.columns import DIGEST, FRAME
from padlab.tables.labels import ATTACK, BONA_FIDE, attack_counts, is_bona_fide

_FEWEST_OF_A_CLASS = 10
"""For a threshold between the classes, or a new head."""


@dataclass(frozen=True)
class Calibration:
    path: Path
    """The new detector's folder."""
    threshold: Threshold
    old_threshold: float
    head_refitted: bool
    before: Summary = field(repr=False)
    after: Summary = field(repr=False)
    """Each capture judged by a calibration that was fitted without its fold."""
    folds: int
    warnings: tuple[str, ...]

    @cached_property
    def detector(self) -> Detector:
        return Detector.load(self.path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "threshold": self.threshold.value,
            "old_threshold": self.old_threshold,
            "operating_point": self.threshold.operating_point,
            "head_refitted": self.head_refitted,
            "folds": self.folds,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "warnings": list(self.warnings),
        }


@with_keywords
def calibrate(
    detector: str | os.PathLike[str],
    samples: SampleSource,
    *,
    out: str | os.PathLike[str],
    operating_point: str | None = None,
    refit_head: bool = False,
    roi: Roi = "auto",
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Calibration:
    """Adapt a detector folder to a new camera, and write the result to `out`.

    The operating point is by default `eer`, or `bpcer=0.05` with no attacks. `refit_head` adapts
    the linear head too. `reading` holds the options of `load_samples`.
    """
    stored, out = find_detector(Path(detector)), Path(out)
    original = detector_folder(Path(detector))
    places = (out, *out.resolve().parents) if original.exists() else ()
    if any(place.exists() and place.samefile(original) for place in places):
        raise PadlabError(
            f"calibrate never changes the original, {original}. Choose another {option('out')}."
        )
    check_detector_output(out, overwrite=overwrite)
    samples = identified(load_samples(samples, **reading))
    if stored.spec.threshold.by_group:
        raise PadlabError(
            "This detector has a threshold for each group, and calibrate sets a single one. Add "
            "the new captures to the training data, and run `padlab run` again."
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
        left_out.append(f"Captures with no decision: {reasons.total():,} (mostly: {mostly}).")
    scored = table.with_columns(score=pl.Series([r.score for r in results], dtype=pl.Float64))
    captures = ScoredCaptures(scored, [result.outputs for result in results]).where(answered)
    _require_enough(captures.table, point, refit_head, left_out)

    fitted = fit(captures, point, start, _source(captures.table, refit_head, samples.synthetic))
    if captures.table.filter(label=ATTACK).height < _FEWEST_OF_A_CLASS:
        threshold = _if_safe(fitted.threshold, stored.spec.threshold, captures.table)
        fitted = replace(fitted, threshold=threshold)

    folds, old = best_folds(captures.table), stored.spec.threshold.value
    margins = _margins_out_of_fold(captures, folds, point, start)
    before = _summary(table, answered, captures.scores() - old)
    after = _summary(table, answered, margins)
    calibrated = _calibrated(stored, captures, fitted, synthetic=samples.synthetic)
    warnings = [
        *([SYNTHETIC] if samples.synthetic else []),
        *_cautions(before, after, folds, lowered=calibrated.spec.threshold.value < old),
        *left_out,
    ]
    if "too_close" in stored.spec.checks and before.bpcer.errors:
        warnings.append(
            "These figures count a borderline capture below the threshold as rejected. In use it "
            "gets no decision."
        )
    if roi == "none" and stored.finder:
        spec = calibrated.spec.model_copy(update={"finder": None})
        calibrated = replace(calibrated, spec=spec, finder=None)
        warnings.append("The threshold is for whole images, so the new detector has no finder.")
    write_detector(calibrated, out)
    threshold, count = calibrated.spec.threshold, len(folds.held_out())
    return Calibration(out, threshold, old, refit_head, before, after, count, tuple(warnings))


def _head_to_refit(stored: StoredDetector) -> LinearHead:
    head = head_of(stored.classifier)
    if head is None:
        raise PadlabError(
            "This detector has no linear head that padlab can refit, as with any imported model. "
            f"Omit {option('refit_head', True)} to set only its threshold."
        )
    return head


def _new_captures(stored: StoredDetector, samples: Samples) -> tuple[pl.DataFrame, list[str]]:
    """The rows that can tell something new, and sentences on the others."""
    table = samples.table
    unseen = table.filter(~pl.col(DIGEST).is_in(list(stored.fitted)))
    offered = _offered(unseen)
    identity = [DIGEST, FRAME]
    torn = unseen.filter(pl.col("label").n_unique().over(identity) > 1)
    if torn.height:
        raise PadlabError(
            f"{samples.name}: {torn['path'][0]} is there both as bona fide and as an attack, "
            "under this name or another. Remove the wrong one."
        )
    distinct = offered.unique(identity, keep="first", maintain_order=True)
    counts = {
        "the detector was fitted on them": table.height - unseen.height,
        "their split is test or unused": unseen.height - offered.height,
        "they are copies of others": offered.height - distinct.height,
    }
    return distinct, [f"Captures left out because {why}: {n:,}." for why, n in counts.items() if n]


def _offered(rows: pl.DataFrame) -> pl.DataFrame:
    """Where a split sets rows aside for fitting, its test rows stay a test."""
    return fitted_rows(rows) if fitted_rows(rows).height else rows


def _require_enough(
    table: pl.DataFrame, point: OperatingPoint, refit_head: bool, left_out: list[str]
) -> None:
    live, kinds = table.filter(label=BONA_FIDE).height, attack_counts(table)
    goal, mend = (f"The operating point {point}", f"choose another {option('operating_point')}")
    needs = [(goal, mend, *need) for need in point.needs(live, kinds) if point.kind != "eer"]
    if refit_head or point.kind != "bpcer":
        why = (
            (option("refit_head", True), f"omit {option('refit_head', True)}")
            if refit_head
            else (goal, mend)
        )
        classes = {"bona fide": live, "attack": sum(kinds.values())}
        needs += [(*why, name, count, _FEWEST_OF_A_CLASS) for name, count in classes.items()]
    for goal, mend, name, count, fewest in needs:
        if count < fewest:
            lack = f"{goal} needs at least {fewest:,} {name} captures, and there are {count:,}."
            raise PadlabError(" ".join([*left_out, lack, f"Add captures, or {mend}."]))


def _margins_out_of_fold(
    captures: ScoredCaptures, folds: Folds, point: OperatingPoint, start: LinearHead | None
) -> Scores:
    margins = np.empty(captures.table.height)
    for held_out in folds.held_out():
        fitted = fit(captures.where(~held_out), point, start)
        margins[held_out] = captures.where(held_out).scores(fitted.head) - fitted.threshold.value
    return margins


def _summary(table: pl.DataFrame, answered: NDArray[np.bool_], margins: Scores) -> Summary:
    """`margins` are the answered rows' scores less their thresholds, which differ by fold."""
    scores = np.full(table.height, np.nan)
    scores[answered] = margins >= 0
    kept = ("label", "attack_type", "subject", "video")
    overall = audit(table.select(kept).with_columns(score=scores), threshold=0.5).overall
    return replace(overall, threshold_free=None)


def _source(table: pl.DataFrame, refit_head: bool, synthetic: bool) -> str:
    source = f"{{}} {'synthetic ' * synthetic}calibration captures"
    if refit_head:
        source = f"out-of-fold predictions on {source}, which also refitted the head"
    if is_bona_fide(table).all():
        source += ", all bona fide, so APCER there is unmeasured"
    return source


def _if_safe(new: Threshold, old: Threshold, table: pl.DataFrame) -> Threshold:
    """The new threshold with the old one's evidence, which these captures cannot replace."""
    baseline = baseline_of(old)
    if evidence := evidence_against(old, new.value):
        low = table.filter(pl.col("score") < baseline, label=BONA_FIDE).sort("score")
        raise PadlabError(
            f"These captures would lower the threshold from {baseline:.4g} to {new.value:.4g}. "
            f"{evidence} Nothing was written. Look at the live captures that score lowest "
            f"({listing(low['path'].unique(maintain_order=True), 3)}), and remove any bad ones. "
            f"If they are typical, add at least {_FEWEST_OF_A_CLASS} attacks from this camera, so "
            "that both errors are measured."
        )
    return new.model_copy(update={"attack_scores": old.attack_scores, "baseline": baseline})


def _calibrated(
    stored: StoredDetector, captures: ScoredCaptures, fitted: Fitted, *, synthetic: bool
) -> StoredDetector:
    threshold, head = fitted.threshold, fitted.head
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
        risk = " The threshold fell, so more attacks may pass." * lowered
        yield (
            f"No attacks were scored, so APCER on this camera is unmeasured.{risk} Add attack "
            "captures to measure it."
        )
    old, new = ((s.bpcer.errors, s.apcer_pooled.errors) for s in (before, after))
    if new != old and all(now >= then for now, then in zip(new, old, strict=True)):
        gain = "" if after.apcer_pooled.total else " Its gain against attacks is unknown."
        yield f"On these captures the new detector makes more errors than the original.{gain}"
    if new == old and lowered and after.apcer_pooled.total:
        yield "The threshold fell, and that gains nothing on these captures. Keep the original."
    if not folds.by_subject:
        yield (
            "The folds could not keep people apart, so the figures after calibration may be "
            "optimistic for new people. Capture several people, and name them in a subject column."
        )
