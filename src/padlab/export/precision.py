"""Choosing a classifier's precision, by one rule: it must separate the classes as fp32 does."""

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
"""Of the separation, as a share and in standard deviations. At an EER of 2%, half a point."""


@dataclass(frozen=True)
class ChosenForm:
    precision: str
    graph: bytes
    notes: tuple[str, ...] = ()
    """Plain sentences for the report."""
    classifier: Classifier | None = None
    """The graph, where it is open already."""


def choose_form(
    fp32: bytes,
    precision: Precision,
    observed: Callable[[], Sequence[GraphInputs]],
    log_odds_of: Callable[[bytes], Scores],
    is_live: Mask,
) -> ChosenForm:
    """The first form that the precision allows, and that keeps the separation.

    Args:
        observed: Gives the captures from which int8 takes its ranges.
        log_odds_of: Scores a sample of train or dev captures with a graph. NaN is no score.
        is_live: The classes of that sample.
    """
    if precision == "fp32":
        return ChosenForm("fp32", fp32, ("Exported in fp32.",))
    log.info("Comparing precisions")
    before, refused = log_odds_of(fp32), list[str]()
    with _quantiser_faults():
        for name, description, graph in _smaller_forms(fp32, precision, observed):
            kept, holds = kept_separation(before, log_odds_of(graph), is_live)
            found = f"separates live from attack {kept:.0%} as well as fp32."
            if holds or name == "dq":
                note = f"Exported in {name} ({description}; {len(graph) / 1e6:.1f} MB). It {found}"
                loss = "" if holds else " So dq costs accuracy; auto does not."
                return ChosenForm(name, graph, (note + loss, *refused))
            refused.append(f"Passed over: {description}. That {found}")
    if precision == "int8" and refused:
        raise PadlabError(
            f"No int8 form keeps the accuracy. {refused[-1]} Pass {option('precision', 'auto')} "
            "or fp32."
        )
    reason = "no int8 form keeps the accuracy" if refused else "the model has no layer to quantise"
    return ChosenForm("fp32", fp32, (f"Exported in fp32, since {reason}.", *refused))


def kept_separation(before: Scores, after: Scores, is_live: Mask) -> tuple[float, bool]:
    """The share of the sensitivity index that is kept, and whether that is enough.

    The index is the distance between the classes' mean log odds, in standard deviations. Unlike
    an EER, it is steady on few captures. Noise lowers it by the correlation between the scores
    before and after, so that stands in where the sample has one class or hardly any separation.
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
    """Any network can reach the quantiser, after hours of training. Say that those are not lost."""
    try:
        yield
    except (PadlabError, OSError):
        raise
    except Exception as error:
        raise PadlabError(
            f"padlab's quantiser failed on this model ({type(error).__name__}: {error}). Please "
            "report that. The training is kept: repeat the command with "
            f"{option('precision', 'fp32')}."
        ) from error


def spread_rows(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """A seeded draw, since every nth row of a regular manifest could be of one class."""
    return rows[np.random.default_rng(0).permutation(rows.height)[:most]]
