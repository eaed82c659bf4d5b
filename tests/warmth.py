"""A detector whose scores can be worked out by hand: warm pictures are bona fide."""

import io

import numpy as np
import onnx.parser
from PIL import Image

from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.folder import write_detector
from padlab.runtime.imaging.crops import View
from padlab.runtime.spec import DetectorSpec, Groups, StoredDetector, Threshold

_GRAPH = """
<ir_version: 8, opset_import: ["" : 13]>
warmth (uint8[1, 16, 16, 3] view0) => (float[1, 1] logit) <float[3, 1] weight = {0.05, 0, -0.05}> {
    pixels = Cast<to = 1>(view0)
    colour = ReduceMean<axes = [1, 2], keepdims = 0>(pixels)
    logit = MatMul(colour, weight)
}
"""


def write_warmth(folder, *, finder=None, by_group=None, checks=(), limits=None):
    """Without capture checks, which would decline the flat pictures that it is tested on."""
    spec = DetectorSpec(
        views=(View(scale=1, size=16),),
        model="warmth",
        modality="face",
        finder=finder.kind if finder else None,
        threshold=Threshold(
            value=0.5, operating_point="eer", chosen_on="nothing", by_group=by_group or {}
        ),
        checks=checks,
        limits=limits or CheckLimits(),
        groups=Groups(column="tone", values=tuple(by_group)) if by_group else None,
    )
    graph = onnx.parser.parse_model(_GRAPH).SerializeToString()
    write_detector(StoredDetector(spec, graph, finder), folder)
    return folder


def flat(warmth, width=64, height=48):
    """An RGB picture whose red exceeds its blue by twice `warmth`."""
    return np.full((height, width, 3), (128 + warmth, 128, 128 - warmth), np.uint8)


def score_of(warmth):
    return 1 / (1 + np.exp(-warmth / 10))


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
