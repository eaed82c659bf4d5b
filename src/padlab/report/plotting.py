"""What all plots share."""

import io
import textwrap
import warnings

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Plot

from padlab.support.progress import printable

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")

_LONGEST_LABEL = 40


def new_axes(width: float = 5.2, height: float = 3.8) -> tuple[Plot, Axes]:
    """Sizes are in inches."""
    plot = Plot(figsize=(width, height), layout="constrained")
    return plot, styled(plot.add_subplot())


def styled(axes: Axes) -> Axes:
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def literal(text: str) -> str:
    """Users' text as a label: Matplotlib would read dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")


def short_label(text: str, width: int | None = None) -> str:
    """Both ends of a long name, since names often differ only at one. `width` wraps it."""
    half = _LONGEST_LABEL // 2
    short = text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
    return literal(textwrap.fill(short, width) if width else short)


def as_svg(plot: Plot) -> bytes:
    """The same bytes for the same plot. Text stays text, so the viewer's fonts draw any script."""
    svg = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.hashsalt": "padlab", "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
