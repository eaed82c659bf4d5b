"""The graph from a picture to a verdict. It takes the same steps as `Judge`, in the same order.

The crops and the capture checks are the code in `runtime`, run on a traced picture.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from padlab.export.portable.finders import TracedFaces, fingertips, widest_first
from padlab.export.portable.primitives import choose
from padlab.export.portable.tracing import (
    EmbeddedModel,
    Traced,
    as_traced,
    branch,
    emit,
    loop,
    vector,
)
from padlab.runtime.checking.checks import CHECKS, NO_SCORE, TOO_CROWDED, Check, checks_named
from padlab.runtime.checking.screening import causes_of_low_score, causes_of_nothing_found
from padlab.runtime.checking.shot import Shot
from padlab.runtime.classifier import COVERED, LOGIT
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.preparation import view_input
from padlab.runtime.modalities import modality_named
from padlab.runtime.spec import StoredDetector

DECISIONS = ("attack", "bona_fide", "no_decision")
CODES = (
    *(None, "no_face", "no_finger", "too_dark", "too_bright", "too_small", "blank", "no_colour"),
    *("false_colour", "upside_down", "too_close", "too_blurred", "face_covered", "no_score"),
    *("too_crowded", "too_noisy", "too_smooth", "squashed"),
)
"""The no-decision codes. The output `code` is an index into this tuple.

Programs rely on these numbers, so new codes go at the end.
"""


def advice_by_code(modality: str) -> dict[int, Check]:
    others = modality_named(modality).not_found, NO_SCORE, TOO_CROWDED
    checks = CHECKS | {check.code: check for check in others}
    return {number: checks[code] for number, code in enumerate(CODES) if code in checks}


def _first_code(codes: Iterable[tuple[str, Any]]) -> Any:
    """Return the number of the first code whose condition holds, or 0 if none does."""
    number: Any = as_traced(0, np.float64)
    for code, holds in reversed(list(codes)):
        if holds is not False:
            number = choose(
                holds, partial(CODES.index, code), partial(as_traced, number, np.float64)
            )
    return number


def _index_of(operator: str, values: Traced) -> Any:
    """Return the first index of the highest value for ArgMax, or of the lowest for ArgMin."""
    return emit(operator, values.astype(np.float32), keepdims=0, dtype=np.int64)


def _first_nonzero(codes: Any) -> Any:
    return codes.take(_index_of("ArgMax", codes > 0))


class VerdictGraph:
    """Traces a detector's verdict.

    Each stage returns a code's number, a score, a box, and whether the classifier has run.
    """

    def __init__(self, stored: StoredDetector, image: Traced, *, whole: bool) -> None:
        self._stored, self._spec, self._image = stored, stored.spec, image
        self._checks = checks_named(stored.spec.checks)
        finder, self._faces = stored.finder, None
        if finder and finder.graph and finder.kind == "yunet":
            self._faces = TracedFaces(finder.graph, stored.spec.limits.face_search)
        self._whole = whole or finder is None

    def outputs(self) -> list[Any]:
        """Return the decision, the score, the code, the box and `scored`."""
        judged = self._of_whole_picture() if self._whole else self._of_found_regions()
        code, score, box, scored = judged
        is_accepted = (score >= self._spec.threshold.value).astype(np.float64)
        decision = choose(code > 0, lambda: DECISIONS.index("no_decision"), lambda: is_accepted)
        score = choose(code > 0, lambda: np.nan, lambda: score)
        return [
            decision.astype(np.int32),
            score.astype(np.float32),
            code.astype(np.int32),
            box.astype(np.float32),
            scored.astype(np.int32),
        ]

    def _shot(self, boxes: Traced | None = None, index: Any = 0) -> Shot:
        image: Any = self._image
        box = None
        if boxes is not None and not self._whole:
            sides: list[Any] = [boxes.take(index).take(side) for side in range(4)]
            box = Box(*sides)
        return Shot(image, box, self._spec.limits, self._faces)

    def _of_whole_picture(self) -> Any:
        height, width, _ = self._image.shape
        return self._of_regions(vector([0, 0, width, height], np.float64).reshape(1, 4))

    def _of_found_regions(self) -> Any:
        assert self._stored.finder and self._stored.finder.graph
        image, graph = self._image, self._stored.finder.graph
        found = self._faces.find(image) if self._faces else fingertips(image, graph)

        def of_counted() -> Any:
            boxes = widest_first(found)
            counts = boxes[..., 2] >= boxes[..., 2].take(0) * self._spec.limits.counted_share
            count = emit("ReduceSum", counts.astype(np.float64), keepdims=0)
            crowded = float(CODES.index(TOO_CROWDED.code)), np.nan, np.zeros(4), False
            return branch(
                count > self._spec.limits.most_counted,
                lambda: crowded,
                lambda: self._of_regions(boxes[:count,]),
            )

        def of_nothing() -> Sequence[Any]:
            causes = causes_of_nothing_found(self._spec.checks, self._shot())
            code = _first_code((check.code, holds) for check, holds in causes)
            usual = CODES.index(modality_named(self._spec.modality).not_found.code)
            return choose(code > 0, lambda: code, lambda: usual), np.nan, np.zeros(4), False

        return branch(found.length() > 0, of_counted, of_nothing)

    def _of_regions(self, boxes: Any) -> Any:
        def failed_check(index: Traced) -> list[Any]:
            shot = self._shot(boxes, index)
            return [_first_code((check.code, check.fails(shot)) for check in self._checks)]

        code = _first_nonzero(loop(boxes.length(), failed_check)[0])
        return branch(
            code > 0, lambda: (code, np.nan, boxes.take(0), False), lambda: self._scored(boxes)
        )

    def _scored(self, boxes: Any) -> Sequence[Any]:
        spec, limits = self._spec, self._spec.limits

        def scored(index: Traced) -> list[Any]:
            shot = self._shot(boxes, index)
            crops: list[Any] = spec.crops(shot.image, shot.box)
            views = [emit("Unsqueeze", crop.astype(np.uint8), vector([0])) for crop in crops]
            outputs = EmbeddedModel(self._stored.classifier)(
                {view_input(n): v for n, v in enumerate(views)}
            )
            logit = outputs[LOGIT].reshape().astype(np.float64)
            score, floor = 1 / (1 + np.exp(0 - logit)), limits.clear_attack
            causes = () if floor is None else causes_of_low_score(spec.checks, shot, score, floor)
            is_checked = "face_covered" in spec.checks and COVERED in outputs
            is_covered = is_checked and outputs[COVERED].reshape() > limits.covered
            return [
                logit,
                score,
                _first_code(
                    [("no_score", emit("IsNaN", logit, dtype=bool)), ("face_covered", is_covered)]
                ),
                _first_code((check.code, holds) for check, holds in causes),
            ]

        logits, scores, codes, borderline_codes = loop(boxes.length(), scored)
        lowest, code = _index_of("ArgMin", logits), _first_nonzero(codes)
        if limits.clear_attack is not None:
            is_rejected = scores < spec.threshold.value
            is_clear = is_rejected & (borderline_codes <= 0)
            borderline_code = _first_nonzero(borderline_codes * is_rejected.astype(np.float64)) * (
                1 - np.max(is_clear)
            )
            code = code + borderline_code * (code <= 0).astype(np.float64)
        return code, scores.take(lowest), boxes.take(lowest), True
