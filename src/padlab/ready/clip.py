"""The image tower of OpenAI's CLIP ViT-B/16 as an ONNX graph, built without PyTorch."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper
from safetensors import safe_open

from padlab.graphs.graph import Floats, Graph
from padlab.graphs.quantisation.fusion import ATTENTION, CONV, LINEAR
from padlab.runtime.classifier import EMBEDDING
from padlab.runtime.imaging.preparation import view_input

SIDE, WIDTH = 224, 768
PROJECTION = "projection"
"""The output with the picture's unit vector in the space that CLIP shares with text."""

_PATCH, _HEADS, _BLOCKS, _PROJECTED_WIDTH = 16, 12, 12, 512
_EMBEDDING_BLOCK = 10
"""The embedding is taken after this block.

The last two blocks are specialised for CLIP's own task, and generalise less well to a new camera.
"""
_MEAN, _DEVIATION = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_QUICK_GELU_SLOPE = np.float32(1.702)


def image_tower(weights: Path) -> Graph:
    """Build the image encoder from OpenCLIP's weights file.

    The graph has two outputs: the class token after block 10, and the projection.
    """
    with safe_open(weights, "np") as file:
        names = [name for name in file.offset_keys() if name.startswith("visual.")]
        tower = _Tower({name.removeprefix("visual."): file.get_tensor(name) for name in names})
    tokens = tower.first_tokens()
    for block in range(1, _BLOCKS + 1):
        tokens = tower.block(tokens, f"transformer.resblocks.{block - 1}", block == _BLOCKS)
        if block == _EMBEDDING_BLOCK:
            tower.graph.emit("Identity", [tower.class_token(tokens)], EMBEDDING)
    projected = tower.step("MatMul", tower.class_token(tokens), tower.constant("proj"))
    tower.graph.emit("LpNormalization", [projected], PROJECTION, axis=-1)
    return tower.graph


class _Tower:
    """A builder that appends the network's operators to a graph.

    Each method returns the name of the tensor that it produces.
    """

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._weights = weights
        port = helper.make_tensor_value_info
        picture = port(view_input(0), TensorProto.UINT8, [1, SIDE, SIDE, 3])
        widths = {EMBEDDING: WIDTH, PROJECTION: _PROJECTED_WIDTH}
        outputs = [port(name, TensorProto.FLOAT, [1, width]) for name, width in widths.items()]
        self.graph = Graph([], {}, {}, [picture], outputs, opset=20)

    def step(self, op: str, *inputs: str, **attributes: object) -> str:
        return self.graph.emit(op, inputs, f"clip.{len(self.graph.nodes)}", "", **attributes)

    def constant(self, name: str) -> str:
        return self.graph.constant(self._weights[name])

    def first_tokens(self) -> str:
        graph = self.graph
        pixels = self.step("Cast", view_input(0), to=TensorProto.FLOAT)
        centred = self.step("Sub", pixels, graph.constant(np.multiply(_MEAN, 255)))
        scaled = self.step("Div", centred, graph.constant(np.multiply(_DEVIATION, 255)))
        patches = self._layer(
            CONV,
            self.step("Transpose", scaled, perm=[0, 3, 1, 2]),
            self._weights["conv1.weight"],
            np.zeros(WIDTH, np.float32),
            strides=[_PATCH] * 2,
            pads=[0] * 4,
            dilations=[1, 1],
            group=1,
        )
        rows = self.step("Reshape", patches, graph.constant([1, WIDTH, -1], np.int64))
        first = graph.constant(self._weights["class_embedding"][None, None])
        tokens = self.step("Concat", first, self.step("Transpose", rows, perm=[0, 2, 1]), axis=1)
        return self._norm(self.step("Add", tokens, self.constant("positional_embedding")), "ln_pre")

    def block(self, tokens: str, name: str, is_last: bool) -> str:
        def parameters(layer: str) -> tuple[Floats, Floats]:
            return self._weights.pop(f"{name}.{layer}weight"), self._weights[f"{name}.{layer}bias"]

        normed = self._norm(tokens, f"{name}.ln_1")
        mixed = self._layer(ATTENTION, normed, *parameters("attn.in_proj_"), num_heads=_HEADS)
        if is_last:  # Only the class token is read after this block.
            bounds = [self.graph.constant([value], np.int64) for value in (0, 1, 1)]
            tokens, mixed = (self.step("Slice", own, *bounds) for own in (tokens, mixed))
        tokens = self.step("Add", tokens, self._layer(LINEAR, mixed, *parameters("attn.out_proj.")))
        # CLIP's activation, x × sigmoid(1.702 x), equals SiLU if the layers before and after it are
        # rescaled. SiLU is used because it has a fast kernel.
        up = (values * _QUICK_GELU_SLOPE for values in parameters("mlp.c_fc."))
        hidden = self._layer(LINEAR, self._norm(tokens, f"{name}.ln_2"), *up)
        active = self.step("Mul", hidden, self.step("Sigmoid", hidden))
        weight, bias = parameters("mlp.c_proj.")
        down = self._layer(LINEAR, active, weight / _QUICK_GELU_SLOPE, bias)
        return self.step("Add", tokens, down)

    def class_token(self, tokens: str) -> str:
        first = self.step("Gather", tokens, self.graph.constant(0, np.int64), axis=1)
        return self._norm(first, "ln_post")

    def _norm(self, tokens: str, name: str) -> str:
        weight, bias = self.constant(f"{name}.weight"), self.constant(f"{name}.bias")
        return self.step("LayerNormalization", tokens, weight, bias, axis=-1, epsilon=1e-5)

    def _layer(self, op: str, given: str, *parameters: Floats, **attributes: object) -> str:
        output = self.step(op, given, *map(self.graph.constant, parameters), **attributes)
        self.graph.nodes[-1].is_layer = True
        return output
