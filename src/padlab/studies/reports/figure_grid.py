"""Holds every model's metrics on every split, with their spread over seeds and over splits."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TypeAlias

from padlab.report.wording import NOTHING
from padlab.studies.design import EACH_HELD_OUT, SplitFacts
from padlab.studies.reports.figures import Figures, figures_of, held_out_rows
from padlab.studies.reports.results import Results
from padlab.tables.header import column_name

ModelVariant: TypeAlias = tuple[str, str]
"""The names of a model and a variant, which together make one row of a table."""

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Spread:
    """The values that one metric takes over several seeds or splits."""

    values: Sequence[float]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    def __str__(self) -> str:
        """Return the mean in per cent, ± the sample standard deviation if there is one."""
        if not self.values:
            return NOTHING
        if len(self.values) == 1:
            return _in_per_cent(self.mean)
        return f"{_in_per_cent(self.mean)} ± {100 * statistics.stdev(self.values):.2f}"


def _in_per_cent(share: float) -> str:
    """Format a share in per cent. It is never rounded to 0 or 100, which would hide an error."""
    if 0 < share < 0.00005:
        return "<0.01"
    return ">99.99" if 0.99995 <= share < 1 else f"{100 * share:.2f}"


@dataclass(frozen=True)
class FigureGrid:
    labels: Mapping[ModelVariant, str]
    titles: Mapping[str, str]
    """Each split's column heading, which is its held-out value or else its name."""
    series: Mapping[str, Sequence[str]]
    """The sets of splits that are averaged together, keyed by what they have in common."""
    cells: Mapping[tuple[ModelVariant, str], Mapping[int, Figures | None]]
    """The metrics of each model and split, by seed. They are None if the cell is unfinished."""

    @classmethod
    def of(cls, results: Results) -> "FigureGrid":
        design = results.design
        finished = {}
        for done in results.finished:
            rows = held_out_rows(done.scores, design.splits[done.cell.split].held_out)
            finished[done.cell.name] = figures_of(done.spec, done.scores.filter(rows))
        has_variants = len({cell.variant for cell in design.cells}) > 1
        labels: dict[ModelVariant, str] = {}
        cells: dict[tuple[ModelVariant, str], dict[int, Figures | None]] = {}
        for cell in design.cells:
            model_variant = cell.model, cell.variant
            labels[model_variant] = f"{cell.label}, {cell.variant}" if has_variants else cell.label
            cells.setdefault((model_variant, cell.split), {})[cell.seed] = finished.get(cell.name)
        series: dict[str, list[str]] = {}
        for name, facts in design.splits.items():
            series.setdefault(_series_of(name, facts), []).append(name)
        titles = {name: _title(name, facts) for name, facts in design.splits.items()}
        return cls(labels, titles, series, cells)

    def over_seeds(self, model_variant: ModelVariant, split: str, figure: str) -> Spread:
        done = filter(None, self.cells.get((model_variant, split), {}).values())
        return Spread([value for one in done if (value := getattr(one, figure)) is not None])

    def over_splits(
        self, model_variant: ModelVariant, splits: Sequence[str], figure: str
    ) -> Spread:
        """Return each split's mean over seeds.

        The result is empty unless every split has a finished cell, because leaving out a hard split
        would make the mean too optimistic.
        """
        if not all(any(self.cells.get((model_variant, split), {}).values()) for split in splits):
            return Spread([])
        spreads = [self.over_seeds(model_variant, split, figure) for split in splits]
        return Spread([spread.mean for spread in spreads if spread.values])

    def text(self, model_variant: ModelVariant, split: str, figure: str) -> str:
        seeds = self.cells.get((model_variant, split), {})
        done, spread = sum(map(bool, seeds.values())), self.over_seeds(model_variant, split, figure)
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
