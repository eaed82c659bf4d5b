"""How often a requirement is wrongly met, and whether planned sizes reach their power.

    python benchmarks/requirements.py [--trials 4000]

The subjects are simulated. Exits 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

import padlab
from padlab.metrics.intervals import ErrorCounts
from padlab.metrics.requirements import outcome_of, subjects_to_settle


@dataclass(frozen=True)
class People:
    captures: tuple[int, int] = (1, 1)
    """The fewest and the most that a person has."""
    spread: str = "beta"
    """How people's own error rates vary: `beta`, `normal` scores, or a `few` who always err."""
    alike: float = 0.0
    """The correlation of a person's errors, or for `normal` of their scores."""

    def draw(self, rng, count, rate):
        totals = rng.integers(self.captures[0], self.captures[1] + 1, count)
        if self.spread == "normal":
            shifted = ndtri(rate) + np.sqrt(self.alike) * rng.standard_normal(count)
            own = ndtr(shifted / np.sqrt(1 - self.alike))
        elif self.spread == "few":
            share = self.alike * rate / (1 - rate + self.alike * rate)
            own = np.where(rng.random(count) < share, 1, (rate - share) / (1 - share))
        elif self.alike:
            size = 1 / self.alike - 1
            own = rng.beta(rate * size, (1 - rate) * size, count)
        else:
            own = rate
        return rng.binomial(totals, own).astype(float), totals.astype(float)


def counts_of(errors, totals):
    return ErrorCounts(np.arange(errors.size), errors, totals)


def share_met(people, count, rate, limit, trials, seed=1):
    rng = np.random.default_rng(seed)
    rates = (counts_of(*people.draw(rng, count, rate)).rate() for _ in range(trials))
    return np.mean([outcome_of(found, limit) == "met" for found in rates])


def share_settled(people, count, rate, limit, trials, seed=1):
    """Of the tests that show nothing, those that the further subjects they ask for settle."""
    rng, settled = np.random.default_rng(seed), []
    for _ in range(trials):
        first = people.draw(rng, count, rate)
        seen = counts_of(*first)
        more = subjects_to_settle(seen, limit)
        if outcome_of(seen.rate(), limit) == "not_shown" and more and more < 20_000:
            again = rng.integers(count, size=more)
            both = counts_of(*(np.concatenate([part, part[again]]) for part in first))
            settled.append(outcome_of(both.rate(), limit) != "not_shown")
    return np.mean(settled)


KINDS = {
    "one capture each": People(),
    "30 independent captures": People((30, 30)),
    "30 captures, correlation 0.3": People((30, 30), "beta", 0.3),
    "1 to 60 captures, correlation 0.6": People((1, 60), "beta", 0.6),
    "30 captures, normal scores": People((30, 30), "normal", 0.5),
    "30 captures, a few always fail": People((30, 30), "few", 0.5),
}
PLANS = [
    (0.05, 0.02, 0.8, 1, None),
    (0.05, 0.025, 0.9, 1, None),
    (0.10, 0.05, 0.8, 1, None),
    (0.01, 0.002, 0.8, 1, None),
    (0.05, 0.02, 0.8, 10, 0.0),
    (0.05, 0.02, 0.8, 10, 0.3),
    (0.10, 0.05, 0.9, 30, 0.6),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    trials, missed = parser.parse_args().trials, []
    sizes = (40, 100, 300, 1000)
    print(f"{'Met, at 1.01 times the limit':<44}" + "".join(f"{n:>7}" for n in sizes), "people")
    for name, people in KINDS.items():
        for limit in (0.01, 0.05, 0.10):
            shares = [share_met(people, n, 1.01 * limit, limit, trials) for n in sizes]
            print(f"{name:<38}{limit:6.0%}" + "".join(f"{s:7.1%}" for s in shares), flush=True)
            missed += [f"wrongly met with {name}"] * bool(max(shares) > 0.05)
    print("\nlimit  expected  captures  correlation  people  asked  stated  reached")
    for limit, rate, power, captures, alike in PLANS:
        design = {"power": power, "captures": captures, "correlation": alike}
        plan = padlab.plan(f"bpcer={limit}", expect=f"bpcer={rate}", **design)
        count, people = plan.sizes[0].subjects, People((captures, captures), "beta", alike or 0)
        reached = share_met(people, count, rate, limit, trials)
        print(
            f"{limit:5.0%}{rate:10.1%}{captures:10}{alike!s:>13}{count:8}{power:7.0%}"
            f"{plan.power:8.1%}{reached:9.1%}"
        )
        missed += [f"power at {limit}, {rate}"] * bool(abs(reached - plan.power) > 0.05)
    print("\nSettled by the further subjects asked for, after 60 people at a limit of 10%")
    for name, people in KINDS.items():
        print(f"{name:<38}{share_settled(people, 60, 0.08, 0.1, trials // 4):7.1%}")
    print("Missed: " + "; ".join(missed) if missed else "All targets met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
