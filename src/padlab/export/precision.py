"""Choosing a classifier's precision by one rule: it must separate the classes as well as fp32.

A "form" is the classifier's graph in one precision. There are several int8 forms, which differ in
how many layers stay in float.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import polars as pl

from padlab.export import Precision
from padlab.graphs.quantisation.dq import dq_graph
from padlab.graphs.quantisation.int8 import int8_forms
from padlab.metrics.rates import Mask, Scores
from padlab.runtime.classifier import Classifier
from padlab.runtime.imaging.preparation import GraphInputs
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.support.progress import log

_MOST_LOST, _NEGLIGIBLE = 0.05, 0.1
"""A form may lose this share of the separation, or this many standard deviations if that is more.

At an EER of 2%, that raises the EER by half a percentage point.
"""


@dataclass(frozen=True)
class ChosenForm:
    precision: str
    graph: bytes
    notes: tuple[str, ...] = ()
    """Plain sentences for the report."""
    classifier: Classifier | None = None
    """A classifier that has already loaded the graph, if there is one."""


def choose_form(
    fp32: bytes,
    precision: Precision,
    observed: Callable[[], Sequence[GraphInputs]],
    log_odds_of: Callable[[bytes], Scores],
    is_live: Mask,
) -> ChosenForm:
    """Return the first form that `precision` allows and that keeps the classes' separation.

    `observed` returns the calibration captures for int8. `log_odds_of` scores a sample of train or
    dev captures with a graph, and gives NaN for a capture that gets no score. `is_live` says which
    captures of that sample are bona fide.
    """
    if precision == "fp32":
        return ChosenForm("fp32", fp32, ("The model was exported in fp32.",))
    log.info("Comparing precisions")
    before, dropped = log_odds_of(fp32), list[str]()
    with _quantiser_faults():
        for name, description, graph in _smaller_forms(fp32, precision, observed):
            kept, holds = kept_separation(before, log_odds_of(graph), is_live)
            size = f"The {name} model takes {len(graph) / 1e6:.3g} MB ({description})."
            if holds:
                note = (
                    f"{name} was kept: it separates live from attack as well as fp32. The gap "
                    f"between live and attack scores is {kept:.0%} of that in fp32. {size}"
                )
                return ChosenForm(name, graph, (note, *dropped))
            worse = f"separates live from attack only {kept:.0%} as well as fp32"
            if name == "dq":
                note = (
                    f"dq was kept because it was asked for, but it {worse}. The precision 'auto' "
                    f"would avoid that loss. {size}"
                )
                return ChosenForm(name, graph, (note,))
            dropped.append(f"One int8 form was dropped ({description}): it {worse}.")
    if not dropped:
        note = "The model was exported in fp32, because it has no layer to quantise."
        return ChosenForm("fp32", fp32, (note,))
    if precision == "int8":
        raise PadlabError(
            f"No int8 form keeps this model's accuracy: the last one that was tried {worse}. Pass "
            f"{option('precision', 'auto')} or fp32.",
            "export_differs",
        )
    note = "int8 was dropped: it separates live from attack worse than fp32, so fp32 was kept."
    return ChosenForm("fp32", fp32, (note, *dropped))


def kept_separation(before: Scores, after: Scores, is_live: Mask) -> tuple[float, bool]:
    """Return the share of the sensitivity index (d') that is kept, and whether that is enough.

    The index is the distance between the classes' mean log odds, in standard deviations. Unlike an
    EER, it is stable on few captures. Noise multiplies it by the correlation between the scores
    before and after, so that correlation is used if the sample has one class or hardly any
    separation.
    """
    scored = ~np.isnan(before)
    before, after, is_live = before[scored], after[scored], is_live[scored]
    if np.isnan(after).any():
        return 0.0, False
    old, new = _separation(before, is_live), _separation(after, is_live)
    if old > _NEGLIGIBLE:
        return new / old, old - new <= max(_MOST_LOST * old, _NEGLIGIBLE)
    varies = len(before) > 1 and before.std() > 0 and after.std() > 0
    kept = float(np.corrcoef(before, after)[0, 1] if varies else np.allclose(before, after))
    return kept, kept >= 1 - _MOST_LOST


def _separation(log_odds: Scores, is_live: Mask) -> float:
    if is_live.all() or not is_live.any():
        return 0.0
    live, attacks = log_odds[is_live], log_odds[~is_live]
    spread = math.sqrt((live.var() + attacks.var()) / 2)
    return float(live.mean() - attacks.mean()) / max(spread, 1e-6)


def _smaller_forms(
    fp32: bytes, precision: Precision, observed: Callable[[], Sequence[GraphInputs]]
) -> Iterator[tuple[str, str, bytes]]:
    if precision != "dq":
        yield from (("int8", f.description, f.graph) for f in int8_forms(fp32, observed()))
    elif (graph := dq_graph(fp32)) != fp32:
        yield "dq", "8-bit weights, computed in float", graph


@contextmanager
def _quantiser_faults() -> Iterator[None]:
    """Turn a crash in the quantiser into an error that says that the training is not lost.

    The quantiser can get any network, and gets it after what may be hours of training.
    """
    try:
        yield
    except (PadlabError, OSError):
        raise
    except Exception as error:
        raise PadlabError(
            f"padlab's quantiser failed on this model ({type(error).__name__}: {error}). Please "
            "report that. The training is kept, so you can repeat the command with "
            f"{option('precision', 'fp32')}.",
            "export_failed",
        ) from error


def sample_rows(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Return a seeded random sample of rows. Taking every nth row could give only one class."""
    return rows[np.random.default_rng(0).permutation(rows.height)[:most]]
