"""A lack of memory is the service's fault, and is never blamed on the capture."""

import weakref
from functools import partial

import cv2
import numpy as np
import onnx.parser
import onnxruntime
import pytest
from warmth import flat, png

_FILL = """
<ir_version: 8, opset_import: ["" : 13]>
fill (int64[1] shape) => (float[N] zeros) { zeros = ConstantOfShape(shape) }
"""


def exhaust_onnx_runtime(arena):
    options = onnxruntime.SessionOptions()
    options.enable_cpu_mem_arena, options.log_severity_level = arena, 4
    graph = onnx.parser.parse_model(_FILL).SerializeToString()
    onnxruntime.InferenceSession(graph, options).run(None, {"shape": np.array([2**56])})


@pytest.mark.parametrize(
    "exhaust",
    [
        partial(np.zeros, 2**56),
        partial(cv2.resize, np.zeros((2, 2, 3)), (2**27, 2**27)),
        partial(exhaust_onnx_runtime, arena=True),
        partial(exhaust_onnx_runtime, arena=False),
    ],
)
def test_each_librarys_lack_of_memory_gives_503(start, detector, monkeypatch, exhaust):
    client = start()
    with monkeypatch.context() as patch:
        patch.setattr(detector.classifier, "run", lambda *_, **__: exhaust())
        answer = client.post("/v1/check", content=png(flat(9)))
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
    assert 'padlab_refusals_total{status="503"} 1.0' in client.get("/metrics").text
    assert client.post("/v1/check", content=png(flat(9))).json()["decision"] == "bona_fide"


def test_another_fault_is_not_called_a_lack_of_memory(start, detector, monkeypatch):
    monkeypatch.setattr(detector.classifier, "run", lambda *_, **__: cv2.resize(flat(0), (0, 0)))
    assert start().post("/v1/check", content=png(flat(9))).status_code == 500


def test_the_memory_of_a_check_that_failed_is_freed_at_once(start, detector, monkeypatch):
    held = []

    def run(*_, **__):
        pixels = flat(0)
        held.append(weakref.ref(pixels))
        np.zeros(2**56)

    monkeypatch.setattr(detector.classifier, "run", run)
    assert start().post("/v1/check", content=png(flat(9))).status_code == 503
    assert [pixels() for pixels in held] == [None]
