import numpy as np
import onnx
import onnxruntime
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from onnx import helper, numpy_helper

from padlab.graphs.quantisation.dq import dq_graph, quantise


def test_a_tensor_worked_by_hand():
    # F_min is -1 and S is 5.1 / 255 = 0.02, so the steps are 0, 50, 50.6, 100 and 255.
    quantised = quantise(np.array([-1, 0, 0.012, 1, 4.1], np.float32))
    assert quantised.values.tolist() == [-128, -78, -77, -28, 127]
    assert np.isclose(quantised.scale, 0.02)
    assert quantised.minimum == -1


def test_a_constant_tensor_comes_back_exactly():
    quantised = quantise(np.full(5, 0.3, np.float32))
    assert (
        (quantised.values + 128.0) * quantised.scale + quantised.minimum == np.float32(0.3)
    ).all()


@given(arrays(np.float32, st.integers(1, 50), elements=st.floats(-1e3, 1e3, width=32)))
def test_no_value_moves_by_more_than_half_a_step(tensor):
    quantised = quantise(tensor)
    restored = (quantised.values + 128.0) * quantised.scale + quantised.minimum
    step = (float(tensor.max()) - float(tensor.min())) / 255
    assert np.abs(restored - tensor).max() <= 0.5001 * step + 1e-37


def test_the_stored_graph_is_a_quarter_and_computes_with_the_dequantised_weights():
    weight = np.random.default_rng(0).normal(0.3, 1, (128, 128)).astype(np.float32)
    ports = [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [128, 128]) for n in "xy"]
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "product",
        ports[:1],
        ports[1:],
        [numpy_helper.from_array(weight, "w")],
    )
    original = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])
    stored = dq_graph(original.SerializeToString())
    assert len(stored) < 0.27 * original.ByteSize()

    (used,) = onnxruntime.InferenceSession(stored).run(None, {"x": np.eye(128, dtype=np.float32)})
    low, step = float(weight.min()), float(np.ptp(weight.astype(float))) / 255
    expected = [[round((float(f) - low) / step) * step + low for f in row] for row in weight]
    np.testing.assert_allclose(used, expected, atol=1e-5)
