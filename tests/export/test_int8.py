import platform
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import numpy_helper

from padlab.graphs.graph import Graph
from padlab.graphs.heads import HEAD_NODE, LinearHead, with_head
from padlab.graphs.quantisation import rounding
from padlab.graphs.quantisation.balance import balance
from padlab.graphs.quantisation.class_token import keep_class_token
from padlab.graphs.quantisation.fusion import fuse, in_float, layers
from padlab.graphs.quantisation.int8 import int8_forms
from padlab.graphs.quantisation.observation import InputStatistics
from padlab.graphs.quantisation.stem import use_uint8_input
from padlab.graphs.standard_operators import non_standard_operators, with_standard_operators
from padlab.runtime.classifier import Classifier

INTEGER = ("QLinearConv", "QAttention", "DynamicQuantizeMatMul")


class Network:
    """Calibrated on 64 captures, and checked on 16 others."""

    def __init__(self, fp32, captures):
        names = [port.name for port in onnx.load_model_from_string(fp32).graph.input]
        inputs = [{n: v[None] for n, v in zip(names, views, strict=False)} for views in captures]
        self.fp32, self.calibration, self.unseen = fp32, inputs[:64], inputs[64:]
        self.forms = [form.graph for form in int8_forms(fp32, self.calibration)]

    def embeddings(self, graph, threads=1):
        classifier = Classifier(graph, threads=threads)
        return np.stack([classifier.run(inputs).embedding for inputs in self.unseen])

    def error(self, graph):
        """Against how much the captures differ from one another."""
        exact = self.embeddings(self.fp32)
        return np.linalg.norm(self.embeddings(graph) - exact) / np.linalg.norm(
            exact - exact.mean(0)
        )


@pytest.fixture(scope="module")
def networks(transformer, mobile, tiny_run, captures):
    resnet = (tiny_run / "model" / "fp32.onnx").read_bytes()
    graphs = {"transformer": transformer, "mobile": mobile, "resnet": resnet}
    return {name: Network(graph, captures) for name, graph in graphs.items()}


@pytest.fixture(params=["transformer", "mobile", "resnet"])
def network(request, networks):
    return networks[request.param]


def operators(graph):
    return Counter(node.op_type for node in onnx.load_model_from_string(graph).graph.node)


def test_fusing_and_balancing_change_nothing_in_float(network):
    graph = Graph.parse(network.fp32)
    fuse(graph)
    balance(graph, network.calibration[:4], layers(graph))
    keep_class_token(graph)
    assert network.error(in_float(graph).serialise()) < 1e-3


def test_each_form_is_small_close_to_fp32_and_has_more_in_float(network):
    integers = [sum(operators(graph)[op] for op in INTEGER) for graph in network.forms]
    assert integers == sorted(set(integers), reverse=True)
    assert len(integers) == min(4, integers[0] + 1)
    assert integers[-1] == 0
    errors = [network.error(graph) for graph in network.forms]
    assert errors[-1] < errors[0] < 0.08
    assert all(len(graph) <= 0.35 * len(network.fp32) for graph in network.forms)


def test_attention_is_fused_and_bytes_pass_between_convolutions(networks):
    transformer = operators(networks["transformer"].forms[0])
    assert (transformer["QAttention"], transformer["Softmax"], transformer["MatMul"]) == (4, 0, 0)
    assert transformer["Slice"] == 4  # each view's class token, from the attention and the skip
    resnet = operators(networks["resnet"].forms[0])
    assert (resnet["Conv"], resnet["BatchNormalization"], resnet["Relu"]) == (0, 0, 0)
    assert resnet["Div"] == 0
    mobile = operators(networks["mobile"].forms[0])
    assert (mobile["Conv"], mobile["DynamicQuantizeMatMul"], mobile["QLinearConv"]) == (5, 0, 2)


def test_one_loud_token_leaves_the_others_their_precision(loud_token, captures):
    network = Network(loud_token, captures)
    assert operators(network.forms[0])["DynamicQuantizeMatMul"] == 2
    # With one scale for all tokens, it is five times that of the weights' rounding alone.
    assert network.error(network.forms[0]) < 1.1 * network.error(network.forms[-1])


def test_reading_the_pictures_own_bytes_changes_only_the_borders_rounding(networks):
    resnet = networks["resnet"]
    graph = Graph.parse(resnet.fp32)
    fuse(graph)
    use_uint8_input(graph, layers(graph)[0])
    assert graph.uint8_sources
    assert resnet.error(in_float(graph).serialise()) < 0.01


def test_no_form_depends_on_the_number_of_threads(network):
    for graph in (network.fp32, *network.forms):
        assert np.array_equal(network.embeddings(graph, 1), network.embeddings(graph, 3))


def test_the_same_captures_give_the_same_graph(network):
    assert next(int8_forms(network.fp32, network.calibration)).graph == network.forms[0]


def test_the_graph_is_portable_and_takes_a_new_head(network):
    graph = network.forms[0]
    nodes = onnx.load_model_from_string(graph).graph.node
    assert {node.domain for node in nodes} <= {"", "com.microsoft"}  # not com.microsoft.nchwc
    assert [node.op_type for node in nodes if node.name == HEAD_NODE] == ["Gemm"]
    embedding = network.embeddings(graph)[0]
    head = LinearHead(np.ones_like(embedding), 2.0)
    logit = Classifier(with_head(graph, head)).run(network.unseen[0]).logit
    assert logit == pytest.approx(embedding.sum() + 2, abs=1e-3)


def moments_of(vectors):
    return InputStatistics(len(vectors), vectors.sum(axis=0)[None], vectors.T @ vectors)


@given(st.integers(1, 70), st.sampled_from([(), (1, 1), (3, 3)]), st.floats(-2, 2), st.integers(0))
def test_no_two_neighbouring_products_overflow_16_bits(channels, kernel, mean, seed):
    rng = np.random.default_rng(seed)
    weight = rng.normal(mean, 1, (5, channels // (1 + 8 * len(kernel)) + 1, *kernel))
    vectors = rng.normal(size=(40, weight[0].size)) + rng.normal(size=(40, 1))
    rounded = rounding.round_layer(weight, np.zeros(5), moments_of(vectors), 0)
    rows = np.moveaxis(rounded.weight, 1, -1).reshape(5, -1).astype(int)
    for signed in (rows.clip(min=0), -rows.clip(max=0)):
        assert (255 * np.add.reduceat(signed, range(0, rows.shape[1], 2), axis=1) < 2**15).all()


def test_rounding_beats_rounding_to_nearest_on_correlated_inputs():
    rng = np.random.default_rng(0)
    weight, mixing = rng.normal(size=(50, 200)), rng.normal(size=(20, 200))
    seen, unseen = rng.normal(1, 1, (2, 2000, 20)) @ mixing + rng.normal(size=(2, 2000, 200))
    rounded = rounding.round_layer(weight, np.zeros(50), moments_of(seen), 0)
    scale = rounded.scale[:, None]
    ours = unseen @ (rounded.weight * scale - weight).T + rounded.bias
    nearest = unseen @ (np.rint(weight / scale) * scale - weight).T
    assert np.linalg.norm(ours) < 0.5 * np.linalg.norm(nearest)


def test_weights_and_inputs_that_are_all_zero():
    rounded = rounding.round_layer(np.zeros((2, 4)), np.ones(2), moments_of(np.zeros((3, 4))), 0)
    assert not rounded.weight.any()
    assert rounded.bias.tolist() == [1, 1]


def overflowing(graph):
    """The same graph with weights of the full range, as an ordinary quantiser would write."""
    model = onnx.load_model_from_string(graph)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8 and tensor.dims:
            weight = (numpy_helper.to_array(tensor) * 2.0).clip(-127, 127).astype(np.int8)
            tensor.CopyFrom(numpy_helper.from_array(weight, tensor.name))
    return model.SerializeToString()


EMBED = """
import pathlib, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for path in pathlib.Path(sys.argv[1]).glob("*.onnx"):
    session = onnxruntime.InferenceSession(path, options)
    numpy.save(f"{path}.npy", session.run(["embedding"], dict(numpy.load(f"{path}.npz")))[0][0])
"""


@pytest.mark.skipif(
    not shutil.which("valgrind") or platform.machine() != "x86_64",
    reason="needs valgrind, whose simulated x86 processor has no VNNI",
)
def test_a_processor_without_vnni_computes_the_same(networks, tmp_path):
    graphs = {name: (own, own.forms[0]) for name, own in networks.items()}
    graphs["control"] = (networks["resnet"], overflowing(networks["resnet"].forms[0]))
    for name, (own, graph) in graphs.items():
        (tmp_path / f"{name}.onnx").write_bytes(graph)
        np.savez(tmp_path / f"{name}.onnx.npz", **own.unseen[0])
    subprocess.run(
        ["valgrind", "-q", "--tool=none", sys.executable, "-c", EMBED, tmp_path], check=True
    )

    def drift(name):
        own, graph = graphs[name]
        here = own.embeddings(graph)[0]
        return np.linalg.norm(np.load(tmp_path / f"{name}.onnx.npy") - here) / np.linalg.norm(here)

    if drift("control") < 1e-5:
        pytest.skip("this processor has no VNNI either, so there is nothing to compare")
    assert drift("resnet") < 1e-5
    assert max(drift("transformer"), drift("mobile")) < 0.005  # floats differ in their last bits


def test_standard_operators_give_the_same_embeddings(network):
    standard = with_standard_operators(network.forms[0])
    assert not non_standard_operators(standard)
    assert network.error(standard) == pytest.approx(network.error(network.forms[0]), abs=0.02)
