"""The face paper's three research questions, answered only as far as the figures allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.groups import Grouping
from padlab.metrics.intervals import ALPHA
from padlab.metrics.rates import percent
from padlab.metrics.verdicts import holm
from padlab.report.wording import points
from padlab.studies.reports.gaps import MEASURES, GapChange, errors_by_group, gap_change
from padlab.studies.reports.results import FinishedCell, Panel

BASELINE = "resnet18"
TRANSFORMERS = ("deit-s", "vit-tiny")
HIGH_ACCURACY = 0.9
ALL_GROUPS = "all"

RULES = (
    "An answer is yes or no only if the statistical tests, whose unit is the subject, give that "
    "answer with every seed. Otherwise it is inconclusive. Question 1 is yes if at least one gap "
    "between groups is significantly smaller than ResNet18's and none is significantly larger, "
    "and no in the opposite case. Question 2 counts a model as high-performing if its accuracy "
    f"is at least {HIGH_ACCURACY:.0%}. Groups count as equivalent if they are shown to be within "
    "one percentage point. The models differ in pretraining as well as in architecture."
)


@dataclass(frozen=True)
class Reduction:
    model: str
    scope: str
    measure: str
    change: GapChange
    p_adjusted: float

    @property
    def verdict(self) -> Literal["smaller", "larger", "inconclusive"]:
        if self.p_adjusted >= ALPHA:
            return "inconclusive"
        return "smaller" if self.change.other < self.change.baseline else "larger"


def reductions(
    models: Mapping[str, FinishedCell], group: str, seen: Sequence[str]
) -> list[Reduction]:
    """Compare each model's gaps with the baseline's. p is Holm-adjusted over that model's gaps."""
    if BASELINE not in models:
        return []
    values = {name: done.overall.groups[group].values for name, done in models.items()}
    tested = [value for value in values[BASELINE] if value != UNKNOWN]
    scopes = {ALL_GROUPS: tested}
    if set(tested) - set(seen):
        scopes["seen"] = [value for value in tested if value in seen]
    found = []
    for model in (name for name in models if name != BASELINE):
        changes = {}
        for scope, kept in scopes.items():
            for measure in MEASURES:
                both = ({v: values[name][v] for v in kept} for name in (BASELINE, model))
                if change := gap_change(*(errors_by_group(groups, measure) for groups in both)):
                    changes[scope, measure] = change
        adjusted = holm([change.p for change in changes.values()])
        found += [
            Reduction(model, *k, changes[k], p) for k, p in zip(changes, adjusted, strict=True)
        ]
    return found


def answers(panel: Panel, group: str, seen: Sequence[str]) -> list[str]:
    by_seed = panel.by_seed()
    reduced = [reductions(models, group, seen) for models in by_seed.values()]
    transformers = [done for done in panel.first_seed_cells if done.cell.model in TRANSFORMERS]
    first = [_is_less_biased(done, reduced) for done in transformers]
    second = [_is_accurate_but_unequal(done, _seeds(panel, done), group) for done in transformers]
    third = [
        f"{done.cell.label}: {_groups_differ(_seeds(panel, done), group)}."
        for done in panel.first_seed_cells
    ]
    none = ["Not answered, since this report has no result for DeiT-S or ViT-Tiny."]
    questions = {
        "RQ1": ("Do transformers show less bias than the CNN?", first or none),
        "RQ2": ("Can a high-performing transformer still treat groups unequally?", second or none),
        "RQ3": (
            "Are the gaps between groups significant, and is a reduction validated?",
            [*third, _validated(transformers, reduced)] if transformers else third,
        ),
    }
    return [
        f"{panel.titled(k)}. {asked} {' '.join(said)}" for k, (asked, said) in questions.items()
    ]


def _seeds(panel: Panel, done: FinishedCell) -> list[FinishedCell]:
    return [other for other in panel.cells if other.cell.model == done.cell.model]


def _agreed(verdicts: Sequence[str]) -> str:
    if len(set(verdicts)) > 1:
        return f"inconclusive, since seeds disagree ({', '.join(verdicts)})"
    return verdicts[0] if verdicts else "inconclusive"


def _reduces(model: str, reduced: Sequence[Sequence[Reduction]]) -> str:
    answer = {frozenset({"smaller"}): "yes", frozenset({"larger"}): "no"}
    each = [{r.verdict for r in of_seed if r.model == model} for of_seed in reduced]
    return _agreed([answer.get(frozenset(v - {"inconclusive"}), "inconclusive") for v in each if v])


def _is_less_biased(done: FinishedCell, reduced: Sequence[Sequence[Reduction]]) -> str:
    model, label = done.cell.model, done.cell.label
    own = next((found for of in reduced if (found := [r for r in of if r.model == model])), None)
    if own is None:
        return (
            f"{label}: inconclusive, since the comparison needs a finished ResNet18 and two "
            "groups whose subjects are named."
        )
    gaps = "; ".join(
        f"{r.measure} {points(r.change.other)} against {points(r.change.baseline)}"
        for r in own
        if r.scope == ALL_GROUPS
    )
    accuracy = done.overall.overall.accuracy
    level = f"at {percent(accuracy.value if accuracy else None)} accuracy"
    return (
        f"{label}: {_reduces(model, reduced)}, {level} (its gaps against ResNet18's, in "
        f"percentage points: {gaps})."
    )


def _verdict(grouping: Grouping) -> str:
    verdicts = {comparison.verdict for comparison in grouping.comparisons}
    return (
        "yes" if "differs" in verdicts else "no" if verdicts == {"equivalent"} else "inconclusive"
    )


def _groups_differ(seeds: Sequence[FinishedCell], group: str) -> str:
    groupings = [done.overall.groups[group] for done in seeds]
    answer = _agreed([_verdict(grouping) for grouping in groupings])
    pairs = dict.fromkeys(
        f"{c.a} and {c.b}" for c in groupings[0].comparisons if c.verdict == "differs"
    )
    return f"yes ({', '.join(pairs)} differ)" if answer == "yes" else answer


def _is_accurate_but_unequal(done: FinishedCell, seeds: Sequence[FinishedCell], group: str) -> str:
    accuracies = [seed.overall.overall.accuracy for seed in seeds]
    lowest = min(accuracy.value if accuracy else 0.0 for accuracy in accuracies)
    if lowest < HIGH_ACCURACY:
        return f"{done.cell.label}: inconclusive, since {percent(lowest)} accuracy is not high."
    return f"{done.cell.label}: {_groups_differ(seeds, group)}, at {percent(lowest)} accuracy."


def _validated(transformers: Sequence[FinishedCell], reduced: Sequence[Sequence[Reduction]]) -> str:
    names = [
        done.cell.label for done in transformers if _reduces(done.cell.model, reduced) == "yes"
    ]
    return (
        f"A reduction against ResNet18 is validated for {' and '.join(names) or 'no transformer'}."
    )
