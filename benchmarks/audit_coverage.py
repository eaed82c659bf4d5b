"""How often the audit's intervals and verdicts are right, on simulated scores.

    python benchmarks/audit_coverage.py [--trials 2000]

Exits 1 if a target is missed.
"""

import argparse
import itertools
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from padlab.auditing.groups import compare_groups
from padlab.auditing.summary import Summary
from padlab.metrics.trials import Presentations, Trials


@dataclass(frozen=True)
class Group:
    subjects: int
    rate: float = 0.05
    """The true BPCER, at a threshold of zero."""
    frames: tuple[int, int] = (30, 30)
    """The fewest and the most that a subject has."""
    between: float = 0.5
    """The share of the score variance that lies between subjects."""
    first_subject: int | None = None
    """Groups that start at the same number are the same people."""


@dataclass(frozen=True)
class Outcome:
    differs: float
    equivalent: float
    rate_covered: float
    """For the group whose interval does worst."""
    difference_covered: float


def draw(rng, group, people, first, rate, *, attacks):
    frames = rng.integers(group.frames[0], group.frames[1] + 1, group.subjects)
    units = first + np.repeat(np.arange(group.subjects), frames)
    noise = rng.standard_normal(units.size)
    scores = np.sqrt(group.between) * people[units] + np.sqrt(1 - group.between) * noise
    scores += ndtri(rate) if attacks else -ndtri(rate)
    order = np.argsort(scores)
    return Trials.of(scores[order], units[order], (scores[order] >= 0) == attacks)


def summarise(rng, groups, *, apcer=None, curves=False):
    people = rng.standard_normal((2, sum(group.subjects for group in groups)))
    summaries, start = {}, 0
    for number, group in enumerate(groups):
        first = start if group.first_subject is None else group.first_subject
        start += group.subjects
        live = draw(rng, group, people[0], first, group.rate, attacks=False)
        if apcer:
            fake = draw(rng, group, people[1], first, apcer, attacks=True)
            shown = Presentations(live, fake, {"print": fake})
        else:
            shown = Presentations(
                live, Trials.of(np.empty(0), np.empty(0, int), live.wrong[:0]), {}
            )
        summaries[str(number)] = Summary.of(shown, curves=curves)
    return summaries


def simulate(groups: Sequence[Group], trials: int, *, apcer=None, seed=0) -> Outcome:
    """With `apcer`, the groups have attacks too, and a verdict on either rate counts."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(trials):
        summaries = summarise(rng, groups, apcer=apcer)
        comparisons = compare_groups(summaries, margin=0.01)
        first = comparisons[0]
        rows.append(
            (
                any(c.verdict == "differs" for c in comparisons),
                first.verdict == "equivalent",
                first.difference.low <= groups[0].rate - groups[1].rate <= first.difference.high,
                *(
                    s.bpcer.low <= group.rate <= s.bpcer.high
                    for s, group in zip(summaries.values(), groups, strict=True)
                ),
            )
        )
    differs, equivalent, difference, *rates = np.mean(rows, axis=0)
    return Outcome(differs, equivalent, min(rates), difference)


def curve_coverage(subjects: int, trials: int, seed=0) -> dict[str, float]:
    rng, rate, rows = np.random.default_rng(seed), 0.1, []
    distance = -2 * ndtri(rate)
    at_target = ndtr(-ndtri(0.05) - distance)
    truths = {"EER": rate, "AUC": ndtr(distance / np.sqrt(2)), "ACER": rate, "target": at_target}
    for _ in range(trials):
        s = summarise(rng, [Group(subjects, rate)], apcer=rate, curves=True)["0"]
        found = (s.eer, s.auc, s.acer, s.threshold_free.bpcer_at_apcer[0.05].rate)
        rows.append([f.low <= t <= f.high for f, t in zip(found, truths.values(), strict=True)])
    names = ("EER", "AUC", "ACER", "BPCER at APCER 5%")
    return dict(zip(names, np.mean(rows, axis=0), strict=True))


def average_coverage(subjects: int, link: float, trials: int, seed=0) -> dict[str, float]:
    """`link` is the correlation between a subject's tendencies to the two kinds of error."""
    rng, rate, rows = np.random.default_rng(seed), 0.3, []
    group = Group(subjects, rate, between=0.95)
    for _ in range(trials):
        own, other = rng.standard_normal((2, subjects))
        live = draw(rng, group, -own, 0, rate, attacks=False)
        fake = draw(rng, group, link * own + np.sqrt(1 - link**2) * other, 0, rate, attacks=True)
        s = Summary.of(Presentations(live, fake, {"print": fake}), curves=False)
        found = (s.acer, s.acer_pooled, s.accuracy.complement())
        rows.append([f.low <= rate <= f.high for f in found])
    return dict(zip(("ACER", "HTER", "accuracy"), np.mean(rows, axis=0), strict=True))


FAIR = {
    "10 subjects a group": [Group(10)] * 2,
    "30 subjects a group": [Group(30)] * 2,
    "100 subjects a group": [Group(100)] * 2,
    "5 subjects a group": [Group(5)] * 2,
    "8 against 100 subjects": [Group(8), Group(100)],
    "8 against 100, 95% of variance between": [Group(n, 0.2, (1, 60), 0.95) for n in (8, 100)],
    "10 against 150, one capture each": [Group(n, 0.2, (1, 1)) for n in (10, 150)],
    "1 to 60 frames, 30 subjects": [Group(30, frames=(1, 60))] * 2,
    "90% of variance between 30 subjects": [Group(30, between=0.9)] * 2,
    "BPCER 0.2%, 30 subjects": [Group(30, 0.002)] * 2,
    "BPCER 30%, 30 subjects": [Group(30, 0.3)] * 2,
    "one capture each, 200 subjects": [Group(200, frames=(1, 1))] * 2,
    "the same 10 subjects in both": [Group(10, first_subject=0)] * 2,
    "the same 100 subjects in both": [Group(100, first_subject=0)] * 2,
    "half of 30 subjects in both": [Group(30, first_subject=0), Group(30, first_subject=15)],
}
UNFAIR = {
    "5% against 15%, 100 subjects": [Group(100), Group(100, 0.15)],
    "5% against 15%, 30 subjects": [Group(30), Group(30, 0.15)],
    "5% against 40%, 10 subjects": [Group(10), Group(10, 0.4)],
    "5% against 15%, the same 30 subjects": [Group(30, r, first_subject=0) for r in (0.05, 0.15)],
    "0.01% against 1.01%, 400 subjects": [Group(400, r, between=0.9) for r in (0.0001, 0.0101)],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, missed = parser.parse_args().trials, []
    print(f"{'':<42}differs  equivalent  rate covered  difference covered")

    def run(name, groups, **options):
        o = simulate(groups, trials, **options)
        shares = f"{o.differs:7.1%}{o.equivalent:12.1%}{o.rate_covered:14.1%}"
        print(f"{name:<42}{shares}{o.difference_covered:20.1%}", flush=True)
        if min(o.rate_covered, o.difference_covered) < (0.88 if groups[0].subjects <= 10 else 0.93):
            missed.append(f"coverage with {name}")
        return o

    for name, groups in FAIR.items():
        if run(name, groups).differs > 0.06:
            missed.append(f"false verdicts with {name}")
    if run("4 groups of 30, both rates", [Group(30)] * 4, apcer=0.05).differs > 0.06:
        missed.append("false verdicts over a family")
    outcomes = [run(name, groups) for name, groups in UNFAIR.items()]
    if outcomes[0].differs < 0.9:
        missed.append("power")
    if max(outcome.equivalent for outcome in outcomes) > 0.05:
        missed.append("false equivalence")
    for subjects in (10, 30, 100):
        covered = curve_coverage(subjects, trials // 2)
        print(
            f"{subjects} subjects, covered:", ", ".join(f"{k} {v:.1%}" for k, v in covered.items())
        )
    for subjects, link in itertools.product((1, 2, 3, 5, 10, 30), (-0.9, 0, 1)):
        covered = average_coverage(subjects, link, trials // 2)
        shares = ", ".join(f"{k} {v:.1%}" for k, v in covered.items())
        print(f"{subjects} subjects, errors correlated by {link}, covered: {shares}")
        if min(covered.values()) < 0.93:
            missed.append(f"coverage of averages with {subjects} subjects")
    print("Missed: " + "; ".join(missed) if missed else "All targets met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
