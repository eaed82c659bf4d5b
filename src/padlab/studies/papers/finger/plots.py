"""The finger paper's heat map, box plot and plot of cost."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure as Plot

from padlab.report.plotting import COLOURS, literal, new_axes
from padlab.studies.papers.finger.matrix import TARGETS, DevicePair
from padlab.studies.reports.results import FinishedCell

_MEASURE = f"BPCER at APCER {TARGETS[0]:.0%} (%)"
_PANELS_ACROSS = 4


def heat_map(pairs: Sequence[DevicePair]) -> Plot:
    models = list(dict.fromkeys(pair.model for pair in pairs))
    trained = list(dict.fromkeys(pair.trained_on for pair in pairs))
    tested = list(dict.fromkeys(pair.tested_on for pair in pairs))
    across = min(len(models), _PANELS_ACROSS)
    down = math.ceil(len(models) / across)
    size = (2 + across * (0.4 + 0.55 * len(tested)), 0.9 + down * (0.6 + 0.5 * len(trained)))
    plot = Plot(figsize=size, layout="constrained")
    for number, model in enumerate(models):
        values = np.full((len(trained), len(tested)), np.nan)
        for pair in pairs:
            if pair.model == model and pair.bpcer_at_target is not None:
                place = trained.index(pair.trained_on), tested.index(pair.tested_on)
                values[place] = pair.bpcer_at_target * 100
        axes = plot.add_subplot(down, across, number + 1)
        image = axes.pcolormesh(values, vmin=0, vmax=100, cmap="cividis", edgecolors="white")
        for (row, column), value in np.ndenumerate(values):
            text = "–" if np.isnan(value) else f"{value:.0f}"
            colour = "white" if value < 55 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
        names = [literal(name) if number % across == 0 else "" for name in trained]
        axes.set_yticks(np.arange(len(trained)) + 0.5, names)
        axes.set_xticks(np.arange(len(tested)) + 0.5, map(literal, tested), rotation=40, ha="right")
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.set_title(literal(model), fontsize="medium")
    plot.supxlabel("Tested on", fontsize="medium")
    plot.supylabel("Trained on", fontsize="medium")
    plot.colorbar(image, ax=plot.axes, label=_MEASURE)
    return plot


def box_plot(pairs: Sequence[DevicePair]) -> Plot:
    models = list(dict.fromkeys(pair.model for pair in pairs))
    plot, axes = new_axes(max(5.2, 1.5 + 0.8 * len(models)), 4.2)
    sides = ((True, "Same device", -0.19), (False, "Another device", 0.19))
    for colour, (within, label, shift) in zip(COLOURS, sides, strict=False):
        places, values = [], []
        for place, model in enumerate(models):
            own = (p.bpcer_at_target for p in pairs if p.model == model and p.within == within)
            if rates := [rate * 100 for rate in own if rate is not None]:
                line = {"color": colour}
                axes.boxplot(
                    rates,
                    positions=[place + shift],
                    widths=0.3,
                    showfliers=False,
                    boxprops=line,
                    whiskerprops=line,
                    capprops=line,
                    medianprops=line | {"linewidth": 2},
                )
                places += [place + shift] * len(rates)
                values += rates
        if values:
            axes.scatter(
                places, values, 14, colour, marker="o" if within else "^", alpha=0.7, label=label
            )
    axes.set_xticks(range(len(models)), map(literal, models), rotation=25, ha="right")
    axes.set(ylabel=_MEASURE, ylim=(-3, 103), xlim=(-0.6, len(models) - 0.4))
    axes.grid(visible=False, axis="x")
    plot.legend(loc="outside upper center", ncols=2, frameon=False)
    return plot


def cost_plot(cells: Sequence[FinishedCell]) -> Plot:
    plot, axes = new_axes(6.0)
    for number, done in enumerate(cells):
        place = done.record.parameters / 1e6, done.record.gmac
        axes.scatter(*place, 45, marker="osD^vP*X"[number % 8], label=literal(done.cell.label))
    axes.set(xlabel="Parameters (millions)", ylabel="GMAC")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    plot.legend(loc="outside right upper", frameon=False)
    return plot
