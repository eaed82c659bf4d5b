"""Wrap an imported model, and verify that the wrapped graph gives the same scores."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from padlab.graphs.foreign.conventions import OutputConvention
from padlab.graphs.foreign.loading import ForeignModel
from padlab.graphs.foreign.wrapping import wrapped_graph
from padlab.runtime.classifier import Classifier, probability
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.preparation import view_input
from padlab.support.errors import PadlabError
from padlab.support.options import option

TEST_IMAGES = 16
_TOLERANCE = 2e-3  # This allows for the rounding errors of a half-precision model.


def imported_graph(foreign: ForeignModel, outputs: OutputConvention) -> tuple[bytes, float]:
    """Return the wrapped graph, and the largest gap between its scores and the original's."""
    path, images = foreign.path, _test_images(foreign.height, foreign.width)
    values = np.array([foreign.values(image) for image in images])
    # Some models, such as DeepPixBiS, output a map of scores. The score is then its mean.
    is_map = values.ndim > 2
    values = values.reshape(-1, 1) if is_map else values
    outputs.require_classes(values.shape[1])
    _refuse_wrong_kind(foreign, values, outputs, is_map=is_map)
    graph = wrapped_graph(foreign, outputs, values.shape[1], is_map=is_map)
    try:
        classifier = Classifier(graph)
        logits = [classifier.run({view_input(0): image[None]}).logit for image in images]
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise PadlabError(
            f"{path} does not run after padlab adds its preprocessing. ONNX Runtime says: {error}",
            "export_failed",
        ) from None
    scores = np.array([probability(logit) for logit in logits])
    expected = _scores(values, outputs).reshape(TEST_IMAGES, -1).mean(axis=1).clip(0, 1)
    difference = float(np.abs(scores - expected).max())
    if not difference <= _TOLERANCE:
        raise PadlabError(
            f"The imported detector's scores differ from those of {path} by {difference:.3g}, so "
            "no detector was written. Export the model in evaluation mode, with no random step "
            "such as dropout.",
            "export_differs",
        )
    return graph, difference


def _test_images(height: int, width: int) -> list[Pixels]:
    """Generate the same images of colour noise on every call, from smooth to fine-grained."""
    rng = np.random.default_rng(0)
    sides = np.geomspace(2, height, TEST_IMAGES).astype(int)
    patches = [rng.integers(0, 256, (side, side, 3), np.uint8) for side in sides]
    return [np.asarray(cv2.resize(patch, (width, height)), np.uint8) for patch in patches]


def _scores(values: NDArray[np.float64], outputs: OutputConvention) -> NDArray[np.float64]:
    if outputs.kind == "logits":
        values = expit(values) if values.shape[1] == 1 else softmax(values, axis=1)
    if outputs.bona_fide_class is not None:
        return values[:, outputs.bona_fide_class]
    return values[:, 0] if outputs.higher_is == "bona_fide" else 1 - values[:, 0]


def _refuse_wrong_kind(
    foreign: ForeignModel, values: NDArray[np.float64], outputs: OutputConvention, *, is_map: bool
) -> None:
    if not np.isfinite(values).all():
        raise PadlabError(
            f"{foreign.path} gives values that are not numbers (NaN or infinity), so its input may "
            f"be scaled wrongly. Check {option('value_range')} and {option('normalise')}.",
            "model_mismatch",
        )
    single = values.shape[1] == 1
    bounded = bool(((values >= 0) & (values <= 1 + 1e-6)).all())
    # A depth map, as CDCN gives, is trained to lie between 0 and 1, but nothing holds it there.
    is_depth = is_map and bool(values.min() >= 0 and values.mean() <= 1)
    bounded |= is_depth
    sums_to_one = bounded and np.allclose(values.sum(axis=1), 1, atol=_TOLERANCE)
    if outputs.kind == "probabilities" and not (bounded if single else sums_to_one):
        rule = "lie between 0 and 1" if single else "lie between 0 and 1 and sum to 1"
        raise PadlabError(
            f"Probabilities {rule}, and the outputs of {foreign.path} do not. If they are logits, "
            f"pass {option('outputs', 'logits')}.",
            "model_mismatch",
        )
    nodes = foreign.model.graph.node
    squashed = any(n.op_type in ("Sigmoid", "Softmax") for n in nodes if foreign.output in n.output)
    if outputs.kind == "logits" and (squashed or is_depth or (sums_to_one and not single)):
        raise PadlabError(
            f"{foreign.path} gives probabilities already, or a map that is never below 0, so its "
            f"outputs are not logits. Pass {option('outputs', 'probabilities')}.",
            "model_mismatch",
        )
