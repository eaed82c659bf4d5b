"""Choosing the exported form of a classifier by the decisions that it keeps."""

import math
import statistics
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from padlab.data.splitting.folds import dev_rows
from padlab.data.splitting.splits import fitted_rows
from padlab.detector.classifier import Classifier
from padlab.detector.detector import Detector
from padlab.detector.heads import LinearHead
from padlab.detector.scoring import graph_inputs, score_rows
from padlab.detector.spec import StoredDetector
from padlab.detector.stand_in import StandIn
from padlab.detector.thresholds import nearest_first
from padlab.errors import PadlabError
from padlab.export import Precision
from padlab.export.agreement import MOST_CHANGED, MOST_EER_RISE, Decided, agreement, decide
from padlab.imaging.preparation import GraphInputs
from padlab.progress import say
from padlab.quantisation.dq import dq_graph
from padlab.quantisation.int8 import OBSERVED_CAPTURES, int8_forms

_SMALL_DEV, _MOST_TRAIN_ROWS = 400, 1000
_CLOSEST_SHARE = 1 / 8
_TIMED_RUNS = 5
_LIMITS = (
    f"at most {MOST_CHANGED:.1%} of decisions changed, and dev EER at most "
    f"{100 * MOST_EER_RISE:g} points higher"
)


@dataclass(frozen=True)
class Exported:
    detector: StoredDetector
    """With the threshold that was fixed on its own scores."""
    dev_scores: pl.DataFrame
    notes: tuple[str, ...]
    """Plain sentences for the report."""


@dataclass(frozen=True)
class Settled:
    """A form that needs no more checking, since its head was fitted on its own features."""

    precision: str
    graph: bytes
    notes: tuple[str, ...] = ()
    classifier: Classifier | None = None
    """The graph, where it is open already."""


@contextmanager
def quantiser_faults() -> Iterator[None]:
    """Any network can reach the quantiser, after hours of training. Say that those are not lost."""
    try:
        yield
    except (PadlabError, OSError):
        raise
    except Exception as error:
        raise PadlabError(
            f"padlab's quantiser failed on this model ({type(error).__name__}: {error}). Please "
            "report that. The training is kept: repeat the command with --precision fp32."
        ) from error


class Exporter:
    """`stored` holds the fp32 graph. No test row of `table` is ever read."""

    def __init__(
        self,
        stored: StoredDetector,
        table: pl.DataFrame,
        fold_heads: Sequence[LinearHead],
        *,
        per_group: bool,
        stand_in: StandIn | None = None,
    ) -> None:
        self._stored, self._fold_heads, self._per_group = stored, fold_heads, per_group
        self._graph, self._stand_in = stored.classifier, stand_in
        self._fitted = fitted_rows(table)
        self._rows = dev_rows(table).with_columns(split=pl.lit("dev"))

    @cached_property
    def _fp32(self) -> Detector:
        return Detector(self._stored)

    def export_settled(self, form: Settled) -> Exported:
        stored = replace(self._stored, classifier=form.graph)
        detector = Detector(stored, classifier=form.classifier).scoring_borderline()
        decided = self._decide(self._score(detector, self._rows, "Scoring dev"))
        return self._exported(form.precision, form.graph, decided, list(form.notes))

    def export(self, precision: Precision) -> Exported:
        small = self._rows.height < _SMALL_DEV and not self._fold_heads
        if small and precision in ("auto", "int8"):
            train = spread_rows(self._fitted.filter(split="train"), _MOST_TRAIN_ROWS)
            self._rows = pl.concat([self._rows, train])
        score = self._stand_in.score if self._stand_in else score_rows
        fp32 = self._decide(
            score(self._fp32, self._rows, "Scoring in fp32", fold_heads=self._fold_heads)
        )
        if precision == "fp32":
            return self._as_fp32(fp32)
        if precision == "dq":
            return self._as_dq(fp32)
        with quantiser_faults():
            return self._as_int8(fp32, precision)

    def _as_fp32(self, fp32: Decided, *notes: str) -> Exported:
        cost = self._cost(self._graph, self._fp32, fp32)
        return self._exported("fp32", self._graph, fp32, [*notes, f"Exported in fp32: {cost}."])

    def _as_dq(self, fp32: Decided) -> Exported:
        graph = dq_graph(self._graph)
        if graph == self._graph:
            return self._as_fp32(fp32, "This model has no layer for dq to quantise.")
        detector = self._with_graph(graph)
        decided = self._decide(self._score(detector, self._rows, "Scoring in dq"))
        found = agreement(fp32, decided)
        notes = self._notes("dq (8-bit weights, computed in float)", graph, detector, fp32)
        notes.append(f"Against fp32, {found}.")
        if not found.keeps_decisions:
            notes.append(f"So dq does not keep this model's decisions ({_LIMITS}); auto does.")
        return self._exported("dq", graph, decided, notes)

    def _as_int8(self, fp32: Decided, precision: Precision) -> Exported:
        say("Observing activations for int8")
        captures = graph_inputs(self._fp32, spread_rows(self._fitted, OBSERVED_CAPTURES))
        refused: list[str] = []
        for form in int8_forms(self._graph, captures):
            detector = self._with_graph(form.graph)
            decided, whole = self._try(detector, fp32)
            found = agreement(fp32, decided)
            if found.keeps_decisions:
                notes = self._notes(f"int8 ({form.description})", form.graph, detector, fp32)
                notes += [f"Against fp32, {found}.", *refused]
                return self._exported("int8", form.graph, decided, notes)
            basis = "" if whole else ", judging by the captures closest to the threshold"
            refused.append(f"Passed over: {form.description}. There, {found}{basis}.")
        if not refused:
            return self._as_fp32(fp32, "This model has no layer for int8 to quantise.")
        if precision == "int8":
            raise PadlabError(
                f"No int8 form keeps this model's decisions ({_LIMITS}). With the most faithful, "
                f"{found}. Pass --precision auto or fp32."
            )
        return self._as_fp32(fp32, f"No int8 form keeps the decisions ({_LIMITS}).", *refused)

    def _try(self, detector: Detector, fp32: Decided) -> tuple[Decided, bool]:
        """Also says whether every row was scored: a form may fail on the closest calls alone."""
        order = nearest_first(fp32.scores, fp32.threshold)
        closest, rest = np.split(order, [math.ceil(len(order) * _CLOSEST_SHARE)])
        scores = fp32.scores
        for positions, description in ((closest, "Trying int8"), (rest, "Scoring in int8")):
            scored = self._score(detector, self._rows[positions], description)
            scores = scores.with_columns(
                scores[name].clone().scatter(positions, scored[name])
                for name in ("score", "decision", "code", "reason")
            )
            decided = self._decide(scores)
            if not agreement(fp32, decided).keeps_decisions:
                break
        return decided, positions is rest

    def _exported(
        self, precision: str, graph: bytes, decided: Decided, notes: list[str]
    ) -> Exported:
        say("\n".join(notes))
        changes = {"threshold": decided.threshold, "precision": precision}
        spec = self._stored.spec.model_copy(update=changes)
        return Exported(
            replace(self._stored, spec=spec, classifier=graph), decided.dev, tuple(notes)
        )

    def _with_graph(self, graph: bytes) -> Detector:
        return Detector(replace(self._stored, classifier=graph))

    def _score(self, detector: Detector, rows: pl.DataFrame, description: str) -> pl.DataFrame:
        return score_rows(detector, rows, description, fold_heads=self._fold_heads)

    def _decide(self, scores: pl.DataFrame) -> Decided:
        return decide(scores, self._stored.spec.threshold, per_group=self._per_group)

    def _notes(self, name: str, graph: bytes, detector: Detector, fp32: Decided) -> list[str]:
        own, before = (
            self._cost(graph, detector, fp32),
            self._cost(self._graph, self._fp32, fp32),
        )
        return [f"Exported in {name}: {own}. In fp32 it is {before}."]

    def _cost(self, graph: bytes, detector: Detector, fp32: Decided) -> str:
        (capture,) = graph_inputs(
            self._fp32, self._rows.filter(fp32.scores["score"].is_not_null())[0]
        )
        return cost_in_words(graph, detector.classifier.run, capture)


def cost_in_words(graph: bytes, run: Callable[[GraphInputs], object], capture: GraphInputs) -> str:
    """The timing is only ever reported."""
    milliseconds = 1000 * statistics.median(
        timeit.repeat(lambda: run(capture), number=1, repeat=_TIMED_RUNS)
    )
    return f"{len(graph) / 1e6:.2f} MB, and {milliseconds:.1f} ms a capture on this machine"


def spread_rows(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """A seeded draw, since every nth row of a regular manifest could be of one class."""
    return rows[np.random.default_rng(0).permutation(rows.height)[:most]]
