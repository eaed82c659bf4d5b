"""DET and ROC curves, score histograms and forest plots."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Plot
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
    """Normal-deviate axes. `points` marks a curve's (APCER, BPCER) at its threshold."""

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
    """Returns the lines' colours, which go on from those of the curves already there."""
    first, colours = len(axes.get_legend_handles_labels()[0]), []
    for n, (name, xy) in enumerate(lines.items(), start=first):
        colours.append(COLOURS[n % len(COLOURS)])
        label = " " * name.startswith("_") + short_label(name)  # Matplotlib would hide it
        axes.plot(*xy, color=colours[-1], linestyle=_DASHES[(n + n // 8) % 4], label=label)
    if first + len(lines) > 1:
        axes.legend(loc=corner, fontsize=8, framealpha=0.9, edgecolor="none")
    return colours


def _thinned(curve: Curve) -> tuple[Scores, Scores]:
    """The points on both sides of every step that is large enough to see on either scale."""
    keep = np.zeros(curve.apcer.size, dtype=bool)
    keep[[0, -1]] = True
    for rates in (curve.apcer, curve.bpcer):
        steps = np.diff(np.round(50 * ndtri(rates.clip(1e-5, 1 - 1e-5)))) != 0
        keep[:-1] |= steps
        keep[1:] |= steps
    return curve.apcer[keep], curve.bpcer[keep]


def histogram(shown: Presentations, thresholds: Sequence[float], sign: float) -> Plot:
    """On the scale of the user's scores. Each class adds up to 100%."""
    plot, axes = new_axes(4.8, 4.2)
    classes = {"bona fide": sign * shown.bona_fide.scores, "attack": sign * shown.attacks.scores}
    edges = np.histogram_bin_edges(_extent(np.concatenate(list(classes.values()))), bins=40)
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
    axes.legend(fontsize=8, edgecolor="none")
    return plot


def _extent(scores: Scores) -> tuple[float, float]:
    """Wide enough to cut into bins, even where the scores are all but equal."""
    low, high = float(scores.min()), float(scores.max())
    least = 1e-9 * max(abs(low), abs(high)) or 1.0
    return (low, high) if high - low > least else (low - 1e6 * least, high + 1e6 * least)


def forest_plot(
    panels: Mapping[str, Mapping[str, BoundedRate]], overall: Mapping[str, float | None]
) -> Plot:
    """A panel for each measure, with each group's rate and interval and a line for `overall`."""
    names = list(dict.fromkeys(name for rates in panels.values() for name in rates))
    plot = Plot(figsize=(9.6, 0.9 + 0.28 * max(len(names), 3)), layout="constrained")
    grid = plot.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (measure, rates), colour in zip(grid, panels.items(), COLOURS, strict=False):
        styled(axes)
        for row, name in enumerate(names):
            if name in rates and (rate := rates[name]).rate is not None:
                axes.plot((100 * rate.low, 100 * rate.high), (row, row), color=colour)
                face = "white" if rate.rests_on_few else colour
                axes.plot(
                    100 * rate.rate, row, "o", color=colour, mfc=face, clip_on=False, zorder=3
                )
        if (level := overall.get(measure)) is not None:
            axes.axvline(100 * level, color="#555555", linestyle="--", linewidth=0.8)
        axes.set_xlabel(f"{measure} (%)")
        axes.set_xlim(left=0)
    grid[0].set_yticks(range(len(names)), [short_label(name) for name in names])
    grid[0].set_ylim(len(names) - 0.5, -0.5)
    return plot
