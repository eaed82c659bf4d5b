"""Tracing: running NumPy code on placeholder values that record its operations in an ONNX graph.

Pictures are float32, except for the uint8 input. Single numbers are float64, as in Python, so that
a crop covers the same pixels as it does there.
"""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partialmethod
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

Value: TypeAlias = Any
"""A `Traced`, typed as Any because NumPy's functions accept it but their annotations do not."""

OPSET = 20
_ELEMENTWISE = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div"},
    **{"maximum": "Max", "minimum": "Min", "bitwise_and": "And", "bitwise_or": "Or"},
    **{"sqrt": "Sqrt", "absolute": "Abs", "exp": "Exp", "sin": "Sin", "negative": "Neg"},
    **{"rint": "Round", "floor": "Floor", "ceil": "Ceil"},
}
_COMPARISONS = {
    **{"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"},
    **{"greater": "Greater", "greater_equal": "GreaterOrEqual"},
}
_numbers = itertools.count()


@dataclass
class Scope:
    """The graph, or the body of a branch or loop, that is being recorded."""

    nodes: list[onnx.NodeProto] = field(default_factory=list)
    initializers: list[onnx.TensorProto] = field(default_factory=list)
    known: dict[Hashable, Any] = field(default_factory=dict)
    """The constants and results so far. Using them again gives a graph that opens sooner."""


_scope: ContextVar[Scope] = ContextVar("scope")


class Traced:
    """A placeholder for an array whose values exist only when the graph runs."""

    def __init__(self, dtype: Any, name: str | None = None) -> None:
        self.dtype, self.name = np.dtype(dtype), name or f"v{next(_numbers)}"

    def __bool__(self) -> bool:
        raise TypeError("A traced value is not known yet, so code cannot branch on it.")

    def __array_ufunc__(self, ufunc: np.ufunc, _: str, *given: Any) -> Value:
        """Record a ufunc, in float32 if any operand is a picture.

        Otherwise the operands take the type of the first traced one.
        """
        types = [own.dtype for own in given if isinstance(own, Traced)]
        is_picture = any(own in (np.float32, np.uint8) for own in types)
        operands = [as_traced(own, np.float32 if is_picture else types[0]) for own in given]
        if ufunc.__name__ in _COMPARISONS:
            return emit(_COMPARISONS[ufunc.__name__], *operands, dtype=bool)
        return emit(_ELEMENTWISE[ufunc.__name__], *operands)

    def __array_function__(self, function: Any, _: Any, given: Any, keywords: Any) -> Any:
        return NUMPY_FUNCTIONS[function](*given, **keywords)

    def _with(self, ufunc: np.ufunc, other: Any) -> Any:
        return ufunc(self, other)

    def _after(self, ufunc: np.ufunc, other: Any) -> Any:
        return ufunc(other, self)

    __add__ = __radd__ = partialmethod(_with, np.add)
    __mul__ = __rmul__ = partialmethod(_with, np.multiply)
    __and__ = __rand__ = partialmethod(_with, np.bitwise_and)
    __or__ = __ror__ = partialmethod(_with, np.bitwise_or)
    __sub__, __rsub__ = partialmethod(_with, np.subtract), partialmethod(_after, np.subtract)
    __truediv__, __rtruediv__ = partialmethod(_with, np.divide), partialmethod(_after, np.divide)
    __lt__, __le__ = partialmethod(_with, np.less), partialmethod(_with, np.less_equal)
    __gt__, __ge__ = partialmethod(_with, np.greater), partialmethod(_with, np.greater_equal)

    def __invert__(self) -> Any:
        """Return the logical NOT of a boolean, or the negative of a picture."""
        return emit("Not", self) if self.dtype == bool else self._after(np.subtract, 255)

    def astype(self, dtype: Any) -> Value:
        if self.dtype == dtype:
            return self
        return emit("Cast", self, dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def length(self, axis: int = 0) -> Value:
        return emit("Shape", self, dtype=np.int64).take(axis).astype(np.float64)

    @property
    def shape(self) -> tuple[Any, Any, int]:
        """The height, width and number of channels. It is valid only for a picture."""
        return self.length(0), self.length(1), 3

    def take(self, indices: Any, axis: int = 0) -> Value:
        return emit("Gather", self, as_traced(indices, np.int64), axis=axis)

    def reshape(self, *shape: Any) -> Value:
        return emit("Reshape", self, vector(shape))

    def transpose(self, *axes: int) -> Value:
        return emit("Transpose", self, perm=axes)

    def __getitem__(self, index: tuple[Any, ...]) -> Value:
        """Index with either `[..., channel]` or a slice for each of the first axes."""
        if index[0] is Ellipsis:
            return self.take(index[1], axis=-1)
        starts = [0 if part.start is None else part.start for part in index]
        ends = [2**31 - 1 if part.stop is None else part.stop for part in index]
        strides = [part.step or 1 for part in index]
        return emit("Slice", self, *map(vector, (starts, ends, range(len(index)), strides)))


NUMPY_FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""The traced version of each supported NumPy function. The module `primitives` fills it."""


def emit_with_outputs(
    operator: str, inputs: Sequence[Traced], dtypes: Sequence[Any], **attributes: Any
) -> Any:
    outputs = [Traced(dtype) for dtype in dtypes]
    given, made = ([own.name for own in side] for side in (inputs, outputs))
    _scope.get().nodes.append(helper.make_node(operator, given, made, **attributes))
    return outputs


def emit(operator: str, *inputs: Traced, dtype: Any = None, **attributes: Any) -> Value:
    """Record one operator. Its result has the type of its first input, unless `dtype` is given."""
    known, key = _scope.get().known, (operator, *inputs, repr(attributes))
    if key not in known:
        [known[key]] = emit_with_outputs(operator, inputs, [dtype or inputs[0].dtype], **attributes)
    return known[key]


def as_traced(value: Any, dtype: Any) -> Value:
    if isinstance(value, Traced):
        return value.astype(dtype)
    scope, array = _scope.get(), np.asarray(value, dtype)
    key = array.dtype, array.shape, array.tobytes()
    if key not in scope.known:
        scope.known[key] = Traced(dtype)
        scope.initializers.append(numpy_helper.from_array(array, scope.known[key].name))
    return scope.known[key]


def vector(numbers: Sequence[Any], dtype: Any = np.int64) -> Any:
    if not any(isinstance(number, Traced) for number in numbers):
        return as_traced(list(numbers), dtype)
    return emit("Concat", *(as_traced(own, dtype).reshape(1) for own in numbers), axis=0)


def value_info(value: Traced, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        value.name, helper.np_dtype_to_tensor_dtype(value.dtype), shape
    )


def trace(
    function: Callable[..., Sequence[Any]], inputs: Sequence[Traced] = ()
) -> tuple[onnx.GraphProto, list[Traced]]:
    """Trace a function on the inputs, and return its graph and its results."""
    scope = Scope()
    token = _scope.set(scope)
    try:
        # ONNX does not let a subgraph output a value of its outer graph, so each one is copied.
        results = [
            own if isinstance(own, Traced) else as_traced(own, np.asarray(own).dtype)
            for own in function(*inputs)
        ]
        outputs = [emit_with_outputs("Identity", [own], [own.dtype])[0] for own in results]
    finally:
        _scope.reset(token)
    ports = [value_info(own) for own in inputs], [value_info(own) for own in outputs]
    return helper.make_graph(scope.nodes, f"g{next(_numbers)}", *ports, scope.initializers), outputs


def branch(
    condition: Traced, then: Callable[[], Sequence[Any]], otherwise: Callable[[], Sequence[Any]]
) -> Any:
    """Record an If node, which runs only the side that is needed. Both must give the same types."""
    (first, outputs), (second, _) = trace(then), trace(otherwise)
    dtypes = [own.dtype for own in outputs]
    return emit_with_outputs("If", [condition], dtypes, then_branch=first, else_branch=second)


def loop(count: Traced, body: Callable[[Traced], Sequence[Traced]]) -> Any:
    """Record a Loop node that runs `body` for each index below `count`, and stacks its results."""
    inputs = [Traced(np.int64), Traced(bool)]
    graph, outputs = trace(lambda index, goes_on: [goes_on, *body(index)], inputs)
    for given, own in zip(graph.input, inputs, strict=True):
        given.CopyFrom(value_info(own, []))
    limits = [count.astype(np.int64), as_traced(True, bool)]
    return emit_with_outputs("Loop", limits, [own.dtype for own in outputs[1:]], body=graph)


class EmbeddedModel:
    """Another ONNX model inside the graph. Its weights are stored once for all its calls.

    It can be called in the scope where it was created, and in the scopes nested in that one.
    """

    def __init__(self, content: bytes) -> None:
        model = onnx.load_model_from_string(content)
        if next(own.version for own in model.opset_import if not own.domain) != OPSET:
            model = onnx.version_converter.convert_version(model, OPSET)
        self._graph = onnx.compose.add_prefix_graph(
            model.graph, f"n{next(_numbers)}.", inplace=True
        )
        self._prefix = self._graph.output[0].name.partition(".")[0] + "."
        _scope.get().initializers += self._graph.initializer

    def __call__(self, inputs: Mapping[str, Traced]) -> dict[str, Traced]:
        call = f".{next(_numbers)}"
        names = {self._prefix + name: value.name for name, value in inputs.items()}
        names |= {own: own + call for node in self._graph.node for own in node.output if own}
        for node in self._graph.node:
            _scope.get().nodes.append(copy := onnx.NodeProto())
            copy.CopyFrom(node)
            _rename(copy, names)
        return {
            own.name.removeprefix(self._prefix): Traced(
                helper.tensor_dtype_to_np_dtype(own.type.tensor_type.elem_type), names[own.name]
            )
            for own in self._graph.output
        }


def _rename(node: onnx.NodeProto, names: Mapping[str, str]) -> None:
    node.name = ""
    for side in (node.input, node.output):
        side[:] = [names.get(name, name) for name in side]
    for inner in (own for attribute in node.attribute for own in attribute.g.node):
        _rename(inner, names)
