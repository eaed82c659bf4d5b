"""Every model's figures on every split, with their spread over seeds and over splits."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TypeAlias

from padlab.report.wording import NOTHING
from padlab.studies.plan import EACH_HELD_OUT, SplitFacts
from padlab.studies.reports.figures import Figures, figures_of, held_out_rows
from padlab.studies.reports.results import Results
from padlab.tables.header import column_name

Entrant: TypeAlias = tuple[str, str]
"""A model and a variant."""

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Spread:
    values: Sequence[float]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    def __str__(self) -> str:
        """In per cent, with the sample standard deviation."""
        if not self.values:
            return NOTHING
        if len(self.values) == 1:
            return _in_per_cent(self.mean)
        return f"{_in_per_cent(self.mean)} ± {100 * statistics.stdev(self.values):.2f}"


def _in_per_cent(share: float) -> str:
    """Never a rounding that hides the last error."""
    if 0 < share < 0.00005:
        return "<0.01"
    return ">99.99" if 0.99995 <= share < 1 else f"{100 * share:.2f}"


@dataclass(frozen=True)
class FigureGrid:
    labels: Mapping[Entrant, str]
    titles: Mapping[str, str]
    """Each split's held-out value, or else its name."""
    series: Mapping[str, Sequence[str]]
    """The splits that belong in one mean, by what they have in common."""
    cells: Mapping[tuple[Entrant, str], Mapping[int, Figures | None]]
    """By seed. None is a cell that is planned and not finished."""

    @classmethod
    def of(cls, results: Results) -> "FigureGrid":
        plan = results.plan
        finished = {
            done.cell.name: figures_of(
                done.spec, held_out_rows(done.scores, plan.splits[done.cell.split].held_out)
            )
            for done in results.finished
        }
        has_variants = len({cell.variant for cell in plan.cells}) > 1
        labels: dict[Entrant, str] = {}
        cells: dict[tuple[Entrant, str], dict[int, Figures | None]] = {}
        for cell in plan.cells:
            entrant = cell.model, cell.variant
            labels[entrant] = f"{cell.label}, {cell.variant}" if has_variants else cell.label
            cells.setdefault((entrant, cell.split), {})[cell.seed] = finished.get(cell.name)
        series: dict[str, list[str]] = {}
        for name, facts in plan.splits.items():
            series.setdefault(_series_of(name, facts), []).append(name)
        titles = {name: _title(name, facts) for name, facts in plan.splits.items()}
        return cls(labels, titles, series, cells)

    def over_seeds(self, entrant: Entrant, split: str, figure: str) -> Spread:
        done = filter(None, self.cells.get((entrant, split), {}).values())
        return Spread([value for one in done if (value := getattr(one, figure)) is not None])

    def over_splits(self, entrant: Entrant, splits: Sequence[str], figure: str) -> Spread:
        """Empty unless every split has a result, since leaving out a hard one would flatter."""
        if not all(any(self.cells.get((entrant, split), {}).values()) for split in splits):
            return Spread([])
        spreads = [self.over_seeds(entrant, split, figure) for split in splits]
        return Spread([spread.mean for spread in spreads if spread.values])

    def text(self, entrant: Entrant, split: str, figure: str) -> str:
        seeds = self.cells.get((entrant, split), {})
        done, spread = sum(map(bool, seeds.values())), self.over_seeds(entrant, split, figure)
        if seeds and not done:
            return UNFINISHED
        is_partial = spread.values and done < len(seeds)
        return f"{spread} ({done} of {len(seeds)} seeds)" if is_partial else str(spread)

    def records(self) -> Iterator[dict[str, object]]:
        for ((model, variant), split), seeds in self.cells.items():
            names = {"model": model, "variant": variant, "split": split}
            yield from (names | {"seed": n} | asdict(one) for n, one in seeds.items() if one)


def _series_of(name: str, facts: SplitFacts) -> str:
    if facts.held_out:
        columns = {column_name(condition.partition("=")[0]) for condition in facts.held_out}
        return f"held-out {' or '.join(sorted(columns))}"
    return facts.fold_of or ("trained on one" if facts.trained_on else name)


def _title(name: str, facts: SplitFacts) -> str:
    if facts.trained_on:
        return f"trained on {facts.trained_on}"
    is_one_of_each = name.startswith(EACH_HELD_OUT) and len(facts.held_out) == 1
    return facts.held_out[0].partition("=")[2] if is_one_of_each else name
