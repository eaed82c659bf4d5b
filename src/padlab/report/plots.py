"""DET and ROC curves, score histograms and forest plots."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Plot
from matplotlib.lines import Line2D
from scipy.special import ndtri

from padlab.metrics.curves import Curve
from padlab.metrics.intervals import BoundedRate
from padlab.metrics.rates import Scores
from padlab.metrics.trials import Presentations
from padlab.report.plotting import COLOURS, new_axes, short_label, styled

Corner: TypeAlias = Literal["upper right", "lower right"]

_DASHES = ("-", "--", "-.", ":")
_DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8])
_DET_RANGE = (0.0005, 0.9)


def det_plot(
    curves: Mapping[str, Curve], points: Mapping[str, tuple[float, float]] | None = None
) -> Plot:
    plot, axes = new_axes(4.8, 4.2)
    draw_det(axes, curves, points or {})
    return plot


def draw_det(
    axes: Axes, curves: Mapping[str, Curve], points: Mapping[str, tuple[float, float]]
) -> None:
    """Draw DET curves on normal-deviate axes. `points` has each one's (APCER, BPCER) to mark."""

    def deviate(rates: Scores | Sequence[float]) -> Scores:
        # A rate of zero lies at infinity, and is drawn along the edge.
        return np.asarray(ndtri(np.clip(rates, _DET_RANGE[0], 1 - 1e-6)))

    limits = deviate(_DET_RANGE) + np.array([-0.08, 0])
    axes.plot(limits, limits, color="#999999", linewidth=0.6)
    lines = {name: tuple(map(deviate, _thinned(curve))) for name, curve in curves.items()}
    for name, colour in zip(curves, _draw(axes, lines, "upper right"), strict=True):
        if name in points:
            axes.plot(*deviate(points[name]), "o", color=colour, markeredgecolor="white", ms=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(_DET_TICKS), [f"{tick * 100:g}" for tick in _DET_TICKS])
    axes.set(xlabel="APCER (%)", ylabel="BPCER (%)", xlim=limits, ylim=limits)


def roc_plot(curves: Mapping[str, Curve]) -> Plot:
    plot, axes = new_axes(4.8, 4.2)
    axes.plot((0, 100), (0, 100), color="#999999", linewidth=0.6)
    thinned = {name: _thinned(curve) for name, curve in curves.items()}
    _draw(axes, {name: (100 * x, 100 - 100 * y) for name, (x, y) in thinned.items()}, "lower right")
    axes.set(xlabel="APCER (%)", ylabel="Bona fide accepted (%)", xlim=(-2, 102), ylim=(-2, 102))
    return plot


def _draw(axes: Axes, lines: Mapping[str, tuple[Scores, ...]], corner: Corner) -> list[str]:
    """Draw the lines and return their colours, which continue from any curves already there."""
    first, colours = len(axes.get_legend_handles_labels()[0]), []
    for n, (name, xy) in enumerate(lines.items(), start=first):
        colours.append(COLOURS[n % len(COLOURS)])
        # Matplotlib leaves out of the legend any label that starts with an underscore.
        label = " " * name.startswith("_") + short_label(name)
        axes.plot(*xy, color=colours[-1], linestyle=_DASHES[(n + n // 8) % 4], label=label)
    if first + len(lines) > 1:
        axes.legend(loc=corner, fontsize=9, framealpha=0.9, edgecolor="none")
    return colours


def _thinned(curve: Curve) -> tuple[Scores, Scores]:
    """Keep only the points around steps that are large enough to see on a DET or ROC plot."""
    keep = np.zeros(curve.apcer.size, dtype=bool)
    keep[[0, -1]] = True
    for rates in (curve.apcer, curve.bpcer):
        steps = np.diff(np.round(50 * ndtri(rates.clip(1e-5, 1 - 1e-5)))) != 0
        keep[:-1] |= steps
        keep[1:] |= steps
    return curve.apcer[keep], curve.bpcer[keep]


def histogram(shown: Presentations, thresholds: Sequence[float], sign: float) -> Plot:
    """Plot both classes' scores on the user's own scale. Each class adds up to 100%."""
    plot, axes = new_axes(4.8, 4.2)
    classes = {"bona fide": sign * shown.bona_fide.scores, "attack": sign * shown.attacks.scores}
    edges = np.histogram_bin_edges(_extent(np.concatenate([*classes.values(), thresholds])), 40)
    for (name, scores), colour in zip(classes.items(), COLOURS, strict=False):
        if scores.size:
            shares = 100 * np.histogram(scores, edges)[0] / scores.size
            axes.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=name)
    for number, threshold in enumerate(thresholds):
        axes.axvline(
            threshold, color="black", linestyle="--", label=None if number else "threshold"
        )
    meaning = "bona fide" if sign > 0 else "attack"
    axes.set(xlabel=f"Score (higher means {meaning})", ylabel="Share of the class (%)")
    axes.legend(fontsize=9, edgecolor="none")
    return plot


def _extent(scores: Scores) -> tuple[float, float]:
    """Return a range that is wide enough to cut into bins, even if the scores are nearly equal."""
    low, high = float(scores.min()), float(scores.max())
    least = 1e-9 * max(abs(low), abs(high)) or 1.0
    return (low, high) if high - low > least else (low - 1e6 * least, high + 1e6 * least)


@dataclass(frozen=True)
class Panel:
    measure: str
    rows: Mapping[str, Mapping[str, BoundedRate]]
    """The rates, keyed by the row's label and then by the detector's name."""
    level: float | None
    """The rate at which a dashed line is drawn, if any."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """The rate at which a dashed line crosses each row that has a limit."""


def forest_plot(panels: Sequence[Panel]) -> Plot:
    """Plot rates with their intervals. The panels are stacked, so the plot fits on a phone."""
    drawn = [p for p in panels if any(r.total for own in p.rows.values() for r in own.values())]
    drawn = drawn or list(panels[:1])
    series = list(dict.fromkeys(name for p in drawn for own in p.rows.values() for name in own))
    heights = [0.15 + max(0.3, 0.12 * len(series)) * len(panel.rows) for panel in drawn]
    legend = 0.25 * math.ceil(len(series) / 2) * (len(series) > 1)
    plot = Plot(figsize=(4.8, sum(heights) + 0.5 * len(drawn) + legend))
    plot.set_layout_engine("constrained", hspace=0.08)
    grid = plot.subplots(len(drawn), squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(grid, drawn, strict=True):
        _draw_panel(styled(axes), panel, series)
    if legend:
        keys = [Line2D([], [], **_mark(number)) for number in range(len(series))]
        # The space keeps Matplotlib from hiding a label that starts with an underscore.
        labels = [" " + short_label(name, 24) for name in series]
        plot.legend(keys, labels, loc="outside upper center", ncols=2, fontsize=9, frameon=False)
    return plot


def _mark(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": "osD^v"[number % 5], "ms": 5}


def _draw_panel(axes: Axes, panel: Panel, series: Sequence[str]) -> None:
    for row, rates in enumerate(panel.rows.values()):
        for name, rate in rates.items():
            if rate.rate is not None:
                mark = _mark(series.index(name))
                y = row + 0.8 * ((series.index(name) + 0.5) / len(series) - 0.5)
                axes.plot((100 * rate.low, 100 * rate.high), (y, y), color=mark["color"])
                face = "white" if rate.rests_on_few else mark["color"]
                axes.plot(100 * rate.rate, y, **mark, mfc=face, clip_on=False, zorder=3)
    dashed: dict[str, Any] = {"color": "#555555", "linestyle": "--", "linewidth": 0.8}
    if panel.level is not None:
        axes.axvline(100 * panel.level, **dashed)
    for row, label in enumerate(panel.rows):
        if label in panel.limits:
            axes.vlines(100 * panel.limits[label], row - 0.5, row + 0.5, **dashed)
    labels = [short_label(name, 22) for name in panel.rows]
    axes.set_yticks(range(len(labels)), labels, fontsize=9, linespacing=1)
    axes.set(xlabel=f"{panel.measure} (%)", ylim=(len(labels) - 0.5, -0.5))
    axes.set_xlim(left=0)
