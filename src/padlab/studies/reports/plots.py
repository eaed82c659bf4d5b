"""Plots that more than one kind of study draws."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure as Plot

from padlab.metrics.intervals import Estimate
from padlab.report.plotting import literal, new_axes


def grouped_bars(series: Mapping[str, Mapping[str, Estimate | None]], unit: str) -> Plot:
    """Plot one bar, with its confidence interval, for each series in each category."""
    categories = list(dict.fromkeys(name for values in series.values() for name in values))
    plot, axes = new_axes(max(5.2, 1.5 + 0.3 * len(series) * len(categories)), 4.0)
    width = 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        known = [(categories.index(name), e) for name, e in values.items() if e]
        axes.bar(
            [place - 0.4 + (number + 0.5) * width for place, _ in known],
            [estimate.value * 100 for _, estimate in known],
            width,
            yerr=np.array([[e.below, e.above] for _, e in known]).reshape(-1, 2).T * 100,
            error_kw={"elinewidth": 0.7, "ecolor": "#555555"},
            label=literal(label),
        )
    labels = [literal(name).replace(" (", "\n(") for name in categories]
    axes.set_xticks(range(len(categories)), labels)
    axes.set_ylabel(f"{unit} (%)")
    axes.set_ylim(bottom=0)
    axes.grid(visible=False, axis="x")
    plot.legend(loc="outside upper center", ncols=min(4, len(series)), frameon=False)
    return plot
