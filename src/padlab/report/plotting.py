"""The colours, axes and labels that all plots share."""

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
    """Return a new plot and its axes. The sizes are in inches."""
    plot = Plot(figsize=(width, height), layout="constrained")
    return plot, styled(plot.add_subplot())


def styled(axes: Axes) -> Axes:
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def literal(text: str) -> str:
    """Escape a user's text for a label, where Matplotlib would read dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")


def short_label(text: str, width: int | None = None) -> str:
    """Shorten a long name to its two ends, since names often differ only at one of them.

    With `width`, the label is wrapped at that many characters.
    """
    half = _LONGEST_LABEL // 2
    short = text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"
    return literal(textwrap.fill(short, width) if width else short)


def as_svg(plot: Plot) -> bytes:
    """Return a plot as SVG, with the same bytes each time.

    Text is kept as text, so that the viewer's fonts can draw any script.
    """
    svg = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.hashsalt": "padlab", "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
