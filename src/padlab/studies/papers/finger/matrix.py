"""Each model, trained on one device and tested on each."""

from collections.abc import Sequence
from dataclasses import dataclass

from padlab.auditing.summary import Summary
from padlab.metrics.threshold_free import AtTarget
from padlab.report.wording import NOTHING, cell
from padlab.studies.plan import StudyPlan
from padlab.studies.reports.results import Finished
from padlab.studies.splits import rows_of
from padlab.tables.labels import ATTACK

TARGETS = (0.05, 0.1)
TARGET_COLUMNS = tuple(
    f"At {target:.0%}, {kind}" for target in TARGETS for kind in ("pooled", "worst type")
)
UNSUPPORTED = "†"


@dataclass(frozen=True)
class Trial:
    done: Finished
    trained_on: str
    tested_on: str
    within: bool
    confounded: bool
    """One of the two devices borrows its bona fide."""
    summary: Summary

    @property
    def model(self) -> str:
        return self.done.cell.label

    @property
    def headline(self) -> float | None:
        """BPCER at the first target, held for the worst attack type."""
        free = self.summary.threshold_free
        return free.bpcer_at_apcer[TARGETS[0]].rate.rate if free else None


def trials_of(cells: Sequence[Finished], plan: StudyPlan) -> list[Trial]:
    group, trials = plan.group or "", []
    for done in cells:
        facts = plan.splits[done.cell.split]
        seen = (facts.trained_on,) if facts.trained_on else facts.seen_groups
        for device in done.scores.filter(label=ATTACK)[group].drop_nulls().unique().sort():
            summary = done.audit(rows_of(group, device, plan.borrowed)).overall
            confounded = bool({*seen, device} & plan.borrowed.keys())
            trials.append(Trial(done, ", ".join(seen), device, device in seen, confounded, summary))
    return trials


def at_targets(summary: Summary) -> list[str]:
    """The cells under TARGET_COLUMNS."""
    free = summary.threshold_free
    if free is None:
        return [NOTHING] * len(TARGET_COLUMNS)
    kinds = (free.bpcer_at_pooled_apcer, free.bpcer_at_apcer)
    return [_at_target(kind[target]) for target in TARGETS for kind in kinds]


def _at_target(at: AtTarget) -> str:
    return cell(at.rate.estimate, mark=f" {UNSUPPORTED}" * (not at.supported))
