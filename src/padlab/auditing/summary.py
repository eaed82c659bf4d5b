"""Every rate of one set of captures."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from padlab.metrics.curves import Curve
from padlab.metrics.intervals import BoundedRate, Estimate, average, merged
from padlab.metrics.threshold_free import (
    AtTarget,
    apcer_at_bpcer,
    area_under_curve,
    bpcer_at_apcer,
    equal_error_rate,
    worst_of,
)
from padlab.metrics.trials import Presentations, Trials

APCER_TARGETS = (0.01, 0.05, 0.1)
BPCER_TARGETS = (0.01,)


@dataclass(frozen=True)
class CurveFigures:
    """The figures that do not depend on a chosen threshold. Each mapping's key is the target."""

    curve: Curve
    eer: Estimate
    auc: Estimate
    bpcer_at_apcer: Mapping[float, AtTarget]
    bpcer_at_pooled_apcer: Mapping[float, AtTarget]
    apcer_at_bpcer: Mapping[float, AtTarget]
    pooled_apcer_at_bpcer: Mapping[float, AtTarget]

    @classmethod
    def of(cls, shown: Presentations) -> "CurveFigures":
        live, attacks, types = shown.bona_fide, shown.attacks, list(shown.answered_types.values())
        curve = Curve(live.scores, attacks.scores)
        return cls(
            curve,
            equal_error_rate(curve, live, attacks),
            area_under_curve(live, attacks),
            {target: bpcer_at_apcer(live, types, target) for target in APCER_TARGETS},
            {target: bpcer_at_apcer(live, [attacks], target) for target in APCER_TARGETS},
            {target: apcer_at_bpcer(live, types, target) for target in BPCER_TARGETS},
            {target: apcer_at_bpcer(live, [attacks], target) for target in BPCER_TARGETS},
        )


@dataclass(frozen=True)
class Summary:
    presentations: Presentations = field(repr=False)
    shared_attacks: bool
    """Whether the group has no attacks of its own, and uses those that have no group."""
    bpcer: BoundedRate
    bpnrr: BoundedRate
    not_accepted: BoundedRate
    """The share of bona fide captures that were rejected or got no answer."""
    apcer: Mapping[str, BoundedRate]
    apcer_pooled: BoundedRate
    apnrr: BoundedRate
    apnrr_by_type: Mapping[str, BoundedRate]
    misclassified: BoundedRate
    threshold_free: CurveFigures | None = field(repr=False)

    @classmethod
    def of(cls, shown: Presentations, *, curves: bool, shared_attacks: bool = False) -> "Summary":
        live, attacks = shown.bona_fide, shown.attacks
        return cls(
            shown,
            shared_attacks,
            bpcer=live.errors.rate(),
            bpnrr=live.non_responses.rate(),
            not_accepted=live.failures.rate(),
            apcer={kind: trials.errors.rate() for kind, trials in shown.by_type.items()},
            apcer_pooled=attacks.errors.rate(),
            apnrr=attacks.non_responses.rate(),
            apnrr_by_type={kind: own.non_responses.rate() for kind, own in shown.by_type.items()},
            misclassified=merged([live.errors, attacks.errors]).rate(),
            threshold_free=CurveFigures.of(shown) if curves and shown.has_both_classes else None,
        )

    @property
    def fallback_unit(self) -> str | None:
        return self.presentations.fallback_unit

    @property
    def curve(self) -> Curve | None:
        return self.threshold_free.curve if self.threshold_free else None

    @property
    def eer(self) -> Estimate | None:
        return self.threshold_free.eer if self.threshold_free else None

    @property
    def auc(self) -> Estimate | None:
        return self.threshold_free.auc if self.threshold_free else None

    @property
    def accuracy(self) -> Estimate | None:
        wrong = self.misclassified.estimate
        return wrong.complement() if wrong else None

    @property
    def worst_type(self) -> str | None:
        answered = {kind: (r.rate, r.high) for kind, r in self.apcer.items() if r.total}
        return max(answered, key=answered.__getitem__, default=None)

    @property
    def apcer_max(self) -> BoundedRate:
        answered = [rate for rate in self.apcer.values() if rate.total]
        return worst_of(answered) if answered else self.apcer_pooled

    @property
    def acer(self) -> Estimate | None:
        """Return the ACER: the mean of BPCER and the worst attack type's APCER."""
        if self.worst_type is None:
            return None
        return self._acer(self.apcer_max, self.presentations.by_type[self.worst_type])

    @property
    def acer_pooled(self) -> Estimate | None:
        return self._acer(self.apcer_pooled, self.presentations.attacks)

    def _acer(self, apcer: BoundedRate, attacks: Trials) -> Estimate | None:
        if apcer.estimate is None or self.bpcer.estimate is None:
            return None
        live = self.presentations.bona_fide.errors
        return average(apcer.estimate, self.bpcer.estimate, attacks.errors, live)

    def to_dict(self) -> dict[str, Any]:
        estimates = {
            "apcer_max": self.apcer_max.estimate,
            "acer": self.acer,
            "acer_pooled": self.acer_pooled,
            "accuracy": self.accuracy,
            "eer": self.eer,
            "auc": self.auc,
        }

        def at_targets(name: str) -> dict[str, Any] | None:
            if self.threshold_free is None:
                return None
            found: Mapping[float, AtTarget] = getattr(self.threshold_free, name)
            return {f"{target:g}": at.to_dict() for target, at in found.items()}

        return {
            "bpcer": self.bpcer.to_dict(),
            "apcer": {kind: rate.to_dict() for kind, rate in self.apcer.items()},
            "apcer_pooled": self.apcer_pooled.to_dict(),
            "bpnrr": self.bpnrr.to_dict(),
            "apnrr": self.apnrr.to_dict(),
            "apnrr_by_type": {kind: rate.to_dict() for kind, rate in self.apnrr_by_type.items()},
            "bona_fide_not_accepted": self.not_accepted.to_dict(),
            "misclassified": self.misclassified.to_dict(),
            **{name: e.value if e else None for name, e in estimates.items()},
            "intervals": {
                name: {"low": e.low, "high": e.high} if e else None for name, e in estimates.items()
            },
            "worst_attack_type": self.worst_type,
            "intervals_over": f"{self.fallback_unit or 'subject'}s",
            "acer_uses": "apcer_max",
            "shared_attacks": self.shared_attacks,
            "bpcer_at_apcer": at_targets("bpcer_at_apcer"),
            "bpcer_at_pooled_apcer": at_targets("bpcer_at_pooled_apcer"),
            "apcer_at_bpcer": at_targets("apcer_at_bpcer"),
            "pooled_apcer_at_bpcer": at_targets("pooled_apcer_at_bpcer"),
        }
