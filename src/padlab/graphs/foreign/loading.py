"""Loading someone else's ONNX model, and running it unchanged, as its own users do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from padlab.graphs.foreign.conventions import InputConvention
from padlab.runtime.imaging.decode import Pixels
from padlab.support.errors import PadlabError, listing
from padlab.support.graph_safety import is_self_contained
from padlab.support.options import option
from padlab.support.sessions import open_session

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class ForeignModel:
    path: Path
    model: onnx.ModelProto
    session: onnxruntime.InferenceSession
    convention: InputConvention
    input: str
    output: str
    dtype: np.dtype[Any]
    channels_first: bool
    batch: int
    """The batch size that the graph requires. It is given that many copies of one picture."""
    height: int
    width: int

    def values(self, crop: Pixels) -> NDArray[np.float64]:
        """Preprocess a crop with NumPy, and return the model's class scores or its score map."""
        mean, std = np.array(self.convention.mean_and_std(), np.float32)
        pixels = crop[..., ::-1] if self.convention.channels == "bgr" else crop
        scaled = (pixels.astype(np.float32) / self.convention.divisor - mean) / std
        batch = np.stack(
            [scaled.transpose(2, 0, 1) if self.channels_first else scaled] * self.batch
        )
        try:
            [values] = self.session.run([self.output], {self.input: batch.astype(self.dtype)})
        except Exception as error:  # ONNX Runtime's errors have no narrower base class.
            raise PadlabError(
                f"{self.path} fails on an image of {self.height} × {self.width} pixels. Check "
                f"{option('size')} and {option('layout')}. ONNX Runtime says: {error}",
                "model_mismatch",
            ) from None
        values = values[:1] if self.batch > 1 else values
        if values.squeeze().ndim > 2:
            raise PadlabError(
                f"The output '{self.output}' of {self.path} has the shape {values.shape}, which "
                f"is neither class scores nor one map. Choose another with {option('output')}.",
                "unsuitable_model",
            )
        return np.atleast_1d(np.asarray(values, np.float64).squeeze())


def load_foreign(path: Path, convention: InputConvention, output: str | None) -> ForeignModel:
    model, graph = _read_whole(path)
    try:
        session = open_session(graph)
    except Exception as error:
        raise PadlabError(f"ONNX Runtime cannot load {path}: {error}", "unsuitable_model") from None
    inputs = session.get_inputs()
    if len(inputs) != 1:
        raise PadlabError(
            f"{path} takes {len(inputs)} inputs ({listing(item.name for item in inputs)}). Export "
            "it with the image as its only input.",
            "unsuitable_model",
        )
    channels_first, (batch, height, width) = _layout(path, inputs[0].shape, convention)
    return ForeignModel(
        path,
        model,
        session,
        convention,
        input=inputs[0].name,
        output=_chosen_output(path, session, output),
        dtype=_input_type(path, inputs[0].type, convention),
        channels_first=channels_first,
        batch=batch,
        height=height,
        width=width,
    )


def _read_whole(path: Path) -> tuple[onnx.ModelProto, bytes]:
    """Read a model, including any weights in files beside it.

    The onnx package refuses weight files that lie outside the model's folder.
    """
    if not path.is_file():
        raise PadlabError(f"{path} is not a file. Give a model in ONNX format.", "missing_file")
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except Exception:
        raise PadlabError(
            f"{path} is not an ONNX model. Export it to ONNX first.", "bad_file"
        ) from None
    try:
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
        graph = model.SerializeToString()
    except Exception as error:
        raise PadlabError(
            f"{path} keeps weights in other files, which must be in its folder and total under "
            f"2 GB: {error}",
            "unsuitable_model",
        ) from None
    if not is_self_contained(graph):
        raise PadlabError(
            f"{path} keeps weights in other files. Export it as one file.", "unsuitable_model"
        )
    return model, graph


def _chosen_output(path: Path, session: onnxruntime.InferenceSession, name: str | None) -> str:
    types = {item.name: item.type for item in session.get_outputs()}
    if name is None and len(types) == 1:
        [name] = types
    if name is None or name not in types:
        raise PadlabError(
            f"{path} has the outputs {listing(types)}. Name the class scores with "
            f"{option('output')}.",
            "missing_option",
        )
    if types[name] not in _TYPES or _TYPES[types[name]] is np.uint8:
        raise PadlabError(
            f"The output '{name}' of {path} is a {types[name]}. Logits and probabilities are "
            f"floating-point numbers: choose another output with {option('output')}, or export "
            "the model so that it outputs them.",
            "unsuitable_model",
        )
    return name


def _input_type(path: Path, stated: str, convention: InputConvention) -> np.dtype[Any]:
    if stated not in _TYPES:
        raise PadlabError(
            f"{path} takes a {stated}, which padlab cannot give it. Export it to take floats or "
            "uint8.",
            "unsuitable_model",
        )
    untouched = convention.divisor == 1 and convention.mean_and_std() == ([0] * 3, [1] * 3)
    if _TYPES[stated] is np.uint8 and not untouched:
        raise PadlabError(
            f"{path} takes uint8, so it needs {option('value_range')} 0-255 and "
            f"{option('normalise', 'none')}.",
            "model_mismatch",
        )
    return np.dtype(_TYPES[stated])


def _layout(
    path: Path, shape: list[int | str | None], convention: InputConvention
) -> tuple[bool, tuple[int, int, int]]:
    """Return whether the channels come first, and the input's batch size, height and width."""
    fixed = [length if isinstance(length, int) else None for length in shape] or [None] * 4
    orders = {"nchw": (0, 2, 3, 1), "nhwc": (0, 1, 2, 3)}
    fitting = {}
    for name in orders if len(fixed) == 4 else ():
        if convention.layout not in (name, None):
            continue
        batch, height, width, channels = (fixed[axis] for axis in orders[name])
        sides = height or convention.size, width or convention.width or convention.size
        stated = (
            convention.size in sides
            if convention.width is None
            else sides == (convention.size, convention.width)
        )
        if channels in (3, None) and stated and min(sides) > 3:
            fitting[name] = (batch or 1, *sides)
    if not fitting:
        raise PadlabError(
            f"{path} takes an input of shape {shape}, which is no colour image of the size that "
            f"you gave. Correct {option('size')}, or export the model for colour images.",
            "model_mismatch",
        )
    if len(fitting) > 1:
        raise PadlabError(
            f"The input shape of {path} does not show whether the colour channels come first or "
            f"last. Pass {option('layout', 'nchw')} for first, or nhwc for last.",
            "missing_option",
        )
    [(name, lengths)] = fitting.items()
    return name == "nchw", lengths
