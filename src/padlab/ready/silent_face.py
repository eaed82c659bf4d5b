"""Minivision's Silent-Face-Anti-Spoofing, as a detector that needs no training."""

from padlab.graphs.foreign.conventions import InputConvention, OutputConvention
from padlab.graphs.foreign.loading import load_foreign
from padlab.graphs.foreign.wrapping import averaged, wrapped_graph
from padlab.runtime.checking.checks import BUILT_IN
from padlab.runtime.imaging.crops import View
from padlab.runtime.modalities import FACE
from padlab.runtime.spec import FIXED, DetectorSpec, StoredDetector, Threshold
from padlab.support.hub import fetch_url

_SOURCE = (
    "https://raw.githubusercontent.com/yakhyo/face-anti-spoofing/"
    "c175efef505bc275f7835cc9aa2aecab305ac184/weights"
)
_NETWORKS = {  # file: its SHA-256, and its crop as a multiple of the box
    "MiniFASNetV2.onnx": ("4eed38f0bde33c9b805942a5f25e42ce1161e2bda545254be622be957727794e", 2.7),
    "MiniFASNetV1SE.onnx": ("d819a69bac6b9ade2a0f4d9b60b618e1260f7bf3ba1fddff6c5d82131cb1083f", 4),
}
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
    for name, (sha256, scale) in _NETWORKS.items():
        foreign = load_foreign(fetch_url(f"{_SOURCE}/{name}", sha256), fed, None)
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
            value=0.5, operating_point=FIXED, chosen_on="no captures: it is the usual cut"
        ),
        checks=tuple(check.code for check in BUILT_IN if check.needs != "padlab-face"),
        notice=_NOTICE,
        caution=_CAUTION,
    )
    return StoredDetector(spec, averaged(graphs), finder)
