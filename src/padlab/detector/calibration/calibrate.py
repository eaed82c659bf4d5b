"""From a detector and captures of a new camera to a new detector, and what that changes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.auditing.audit import audit
from padlab.auditing.cautions import SYNTHETIC
from padlab.auditing.summary import Summary
from padlab.data.samples import DIGEST, FRAME, Samples
from padlab.detector.calibration.captures import Captures, Folds, make_folds
from padlab.detector.calibration.fitting import fit
from padlab.detector.detector import Detector, Roi
from padlab.detector.folder import FittedRole, StoredDetector
from padlab.detector.heads import LinearHead, head_of, with_head
from padlab.detector.outputs import outputs_of
from padlab.detector.spec import Threshold
from padlab.errors import PadlabError
from padlab.metrics.rates import Scores
from padlab.metrics.thresholds import OperatingPoint
from padlab.tables.labels import ATTACK, BONA_FIDE

_WITHOUT_ATTACKS = "bpcer=0.05"
_FEWEST_OF_A_CLASS = 10
"""For a threshold between the classes, or a new head."""


@dataclass(frozen=True)
class Calibration:
    detector: StoredDetector
    old_threshold: float
    head_refitted: bool
    before: Summary
    after: Summary
    """Each capture judged by a calibration that was fitted without its fold."""
    folds: int
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        threshold = self.detector.spec.threshold
        return {
            "format": 1,
            "threshold": threshold.value,
            "old_threshold": self.old_threshold,
            "operating_point": threshold.operating_point,
            "head_refitted": self.head_refitted,
            "folds": self.folds,
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
            "warnings": list(self.warnings),
        }


def calibrate(
    stored: StoredDetector,
    samples: Samples,
    *,
    operating_point: str | None = None,
    refit_head: bool = False,
    roi: Roi = "auto",
) -> Calibration:
    """`samples` has its digests, and a row for each sampled frame."""
    if stored.spec.threshold.by_group:
        raise PadlabError(
            "This detector has a threshold for each group, and calibrate sets a single one. Add "
            "the new captures to the training data, and run `padlab run` again."
        )
    start = _head_to_refit(stored) if refit_head else None
    table, left_out = _new_captures(stored, samples)
    has_attacks = bool((table["label"] == ATTACK).any())
    point = OperatingPoint.parse(operating_point or ("eer" if has_attacks else _WITHOUT_ATTACKS))
    _require_enough(table, point, refit_head, left_out)

    outputs = outputs_of(Detector(stored, roi=roi), table, "Scoring")
    answered = np.array([not isinstance(found, str) for found in outputs])
    if reasons := [found for found in outputs if isinstance(found, str)]:
        commonest = max(sorted(set(reasons)), key=reasons.count)
        left_out.append(f"Captures with no decision: {len(reasons):,} (mostly: {commonest}).")
    captures = Captures(table.filter(answered), tuple(o for o in outputs if not isinstance(o, str)))
    _require_enough(captures.table, point, refit_head, left_out)

    folds, old = make_folds(captures), stored.spec.threshold.value
    margins = _margins_out_of_fold(captures, folds, point, start)
    before = _summary(table, answered, captures.scores() - old)
    after = _summary(table, answered, margins)
    calibrated = _calibrated(stored, captures, point, start, synthetic=samples.synthetic)
    warnings = [
        *([SYNTHETIC] if samples.synthetic else []),
        *_cautions(before, after, folds, lowered=calibrated.spec.threshold.value < old),
        *left_out,
    ]
    if roi == "none" and stored.finder:
        spec = calibrated.spec.model_copy(update={"finder": None})
        calibrated = replace(calibrated, spec=spec, finder=None)
        warnings.append("The threshold is for whole images, so the new detector has no finder.")
    count = len(folds.held_out())
    return Calibration(calibrated, old, refit_head, before, after, count, tuple(warnings))


def _head_to_refit(stored: StoredDetector) -> LinearHead:
    head = head_of(stored.classifier)
    if head is None:
        raise PadlabError(
            "This detector has no linear head that padlab can refit, as with any imported model. "
            "Omit --refit-head to set only its threshold."
        )
    return head


def _new_captures(stored: StoredDetector, samples: Samples) -> tuple[pl.DataFrame, list[str]]:
    """The rows that can tell something new, and sentences on the others."""
    table = samples.table
    unseen = table.filter(~pl.col(DIGEST).is_in(list(stored.fitted)))
    offered = _offered(unseen)
    identity = [name for name in (DIGEST, FRAME) if name in table.columns]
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
    if "split" not in rows.columns:
        return rows
    for_fitting = rows.filter(pl.col("split").is_in(["train", "dev"]))
    return for_fitting if for_fitting.height else rows


def _require_enough(
    table: pl.DataFrame, point: OperatingPoint, refit_head: bool, left_out: list[str]
) -> None:
    kinds = table.filter(label=ATTACK)["attack_type"].fill_null(ATTACK).value_counts()
    have = {"bona fide": table.filter(label=BONA_FIDE).height, "attack": int(kinds["count"].sum())}
    goal = f"The operating point {point}"
    needs = []
    if point.kind != "eer":
        aimed_at = {f"'{kind}'": count for kind, count in sorted(kinds.rows())} or {"attack": 0}
        aimed_at = {"bona fide": have["bona fide"]} if point.kind == "bpcer" else aimed_at
        fewest = int(np.ceil(1 / point.target - 1e-9))
        needs += [(goal, name, count, fewest) for name, count in aimed_at.items()]
    if refit_head or point.kind != "bpcer":
        goal = "--refit-head" if refit_head else goal
        needs += [(goal, name, count, _FEWEST_OF_A_CLASS) for name, count in have.items()]
    for goal, name, count, fewest in needs:
        if count < fewest:
            mend = "choose another --operating-point, such as bpcer=0.1"
            mend = "omit --refit-head" if goal == "--refit-head" else mend
            shortfall = (
                f"{goal} needs at least {fewest:,} {name} captures, and there are {count:,}. "
                f"Add captures, or {mend}."
            )
            raise PadlabError(" ".join([shortfall, *left_out]))


def _margins_out_of_fold(
    captures: Captures, folds: Folds, point: OperatingPoint, start: LinearHead | None
) -> Scores:
    margins = np.empty(captures.table.height)
    for held_out in folds.held_out():
        fitted = fit(captures.where(~held_out), point, start)
        margins[held_out] = captures.where(held_out).scores(fitted.head) - fitted.threshold
    return margins


def _summary(table: pl.DataFrame, answered: NDArray[np.bool_], margins: Scores) -> Summary:
    """`margins` are the answered rows' scores less their thresholds, which differ by fold."""
    scores = np.full(table.height, np.nan)
    scores[answered] = margins
    kept = [name for name in ("label", "attack_type", "subject", "video") if name in table.columns]
    overall = audit(table.select(kept).with_columns(score=scores), threshold=0.0).overall
    return replace(overall, threshold_free=None)


def _calibrated(
    stored: StoredDetector,
    captures: Captures,
    point: OperatingPoint,
    start: LinearHead | None,
    *,
    synthetic: bool,
) -> StoredDetector:
    fitted = fit(captures, point, start)
    source = f"{captures.table.height:,} {'synthetic ' * synthetic}calibration captures"
    if fitted.head:
        source = f"out-of-fold predictions on {source}, which also refitted the head"
    if captures.bona_fide.all():
        source += ", all bona fide, so APCER there is unmeasured"
    threshold = Threshold(value=fitted.threshold, operating_point=str(point), chosen_on=source)
    role: FittedRole = "train" if fitted.head else "dev"
    changes = {"threshold": threshold, "synthetic": stored.spec.synthetic or synthetic}
    return replace(
        stored,
        spec=stored.spec.model_copy(update=changes),
        classifier=with_head(stored.classifier, fitted.head) if fitted.head else stored.classifier,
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
    if not folds.by_subject:
        yield (
            "The folds could not keep people apart, so the figures after calibration may be "
            "optimistic for new people. Capture several people, and name them in a subject column."
        )
