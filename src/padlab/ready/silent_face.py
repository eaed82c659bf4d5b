"""Minivision's Silent-Face-Anti-Spoofing, as a detector that needs no training."""

from padlab.graphs.foreign.conventions import InputConvention, OutputConvention
from padlab.graphs.foreign.loading import load_foreign
from padlab.graphs.foreign.wrapping import averaged, wrapped_graph
from padlab.runtime.checking.checks import BUILT_IN
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.bars import PURE_BLACK
from padlab.runtime.imaging.crops import View
from padlab.runtime.modalities import FACE
from padlab.runtime.spec import FIXED, DetectorSpec, StoredDetector, Threshold
from padlab.support.hub import fetch_url

_SOURCES = (
    "https://raw.githubusercontent.com/yakhyo/face-anti-spoofing/"
    "c175efef505bc275f7835cc9aa2aecab305ac184/weights",
    "https://github.com/yakhyo/face-anti-spoofing/releases/download/weights",
)
"""The files come from the commit that padlab is tested with, or else from a release.

That release is the one that the publisher's README links to.
"""
_SHA256 = {
    "MiniFASNetV2.onnx": (
        "4eed38f0bde33c9b805942a5f25e42ce1161e2bda545254be622be957727794e",
        "b32929adc2d9c34b9486f8c4c7bc97c1b69bc0ea9befefc380e4faae4e463907",
    ),
    "MiniFASNetV1SE.onnx": (
        "d819a69bac6b9ade2a0f4d9b60b618e1260f7bf3ba1fddff6c5d82131cb1083f",
        "ebab7f90c7833fbccd46d3a555410e78d969db5438e169b6524be444862b3676",
    ),
}
"""Each network has one hash for each of `_SOURCES`, in the same order."""
_CROP_SCALES = {"MiniFASNetV2.onnx": 2.7, "MiniFASNetV1SE.onnx": 4}
_SIZE, _CLASSES, _BONA_FIDE = 80, 3, 1
_NOTICE = (
    "This is Silent-Face-Anti-Spoofing by Minivision, exported to ONNX by yakhyo, both under "
    "Apache-2.0."
)
_CAUTION = "Silent-Face accepts many prints and masks. padlab-face does much better."


def silent_face() -> StoredDetector:
    fed, read = (
        InputConvention(_SIZE, "bgr", "0-255", "none"),
        OutputConvention("logits", _BONA_FIDE),
    )
    graphs, views = [], []
    for name, scale in _CROP_SCALES.items():
        addresses = (f"{source}/{name}" for source in _SOURCES)
        foreign = load_foreign(
            fetch_url(dict(zip(addresses, _SHA256[name], strict=True))), fed, None
        )
        graphs.append(wrapped_graph(foreign, read, _CLASSES))
        views.append(
            View(scale=scale, size=_SIZE, shape="box", resampling="bilinear", edge="slide")
        )
    finder = FACE.finder()
    spec = DetectorSpec(
        views=tuple(views),
        model="silent-face",
        modality="face",
        precision="as imported",
        finder=finder.kind,
        threshold=Threshold(
            value=0.5, operating_point=FIXED, chosen_on="no captures, since 0.5 is the usual value"
        ),
        checks=tuple(check.code for check in BUILT_IN if check.needs != "padlab-face"),
        limits=CheckLimits(black_bar=PURE_BLACK),
        notice=_NOTICE,
        caution=_CAUTION,
    )
    return StoredDetector(spec, averaged(graphs), finder)
