"""Audits each model on every pair of training device and test device."""

from collections.abc import Sequence
from dataclasses import dataclass

from padlab.auditing.summary import Summary
from padlab.metrics.threshold_free import AtTarget
from padlab.report.wording import NOTHING
from padlab.studies.design import StudyDesign
from padlab.studies.reports.numbers import cell
from padlab.studies.reports.results import FinishedCell
from padlab.studies.splits import rows_of
from padlab.tables.labels import ATTACK

TARGETS = (0.05, 0.1)
TARGET_COLUMNS = tuple(
    f"At {target:.0%}, {kind}" for target in TARGETS for kind in ("pooled", "worst type")
)
UNSUPPORTED = "†"


@dataclass(frozen=True)
class DevicePair:
    """The result of one model that was trained on one device and tested on one device."""

    done: FinishedCell
    trained_on: str
    tested_on: str
    within: bool
    confounded: bool
    """Whether either device borrows its bona fide captures from another."""
    summary: Summary

    @property
    def model(self) -> str:
        return self.done.cell.label

    @property
    def bpcer_at_target(self) -> float | None:
        """BPCER where the worst attack type's APCER meets the first of TARGETS."""
        free = self.summary.threshold_free
        return free.bpcer_at_apcer[TARGETS[0]].rate.rate if free else None


def device_pairs(cells: Sequence[FinishedCell], design: StudyDesign) -> list[DevicePair]:
    group, pairs = design.group or "", []
    for done in cells:
        facts = design.splits[done.cell.split]
        seen = (facts.trained_on,) if facts.trained_on else facts.seen_groups
        for device in done.scores.filter(label=ATTACK)[group].drop_nulls().unique().sort():
            summary = done.audit(rows_of(group, device, design.borrowed)).overall
            confounded = bool({*seen, device} & design.borrowed.keys())
            pairs.append(
                DevicePair(done, ", ".join(seen), device, device in seen, confounded, summary)
            )
    return pairs


def at_targets(summary: Summary) -> list[str]:
    """Return the text of one table row for the columns in TARGET_COLUMNS."""
    free = summary.threshold_free
    if free is None:
        return [NOTHING] * len(TARGET_COLUMNS)
    kinds = (free.bpcer_at_pooled_apcer, free.bpcer_at_apcer)
    return [_at_target(kind[target]) for target in TARGETS for kind in kinds]


def _at_target(at: AtTarget) -> str:
    return cell(at.rate.estimate, mark="" if at.supported else f" {UNSUPPORTED}")
