"""Building the portable file's model and metadata, for the detectors that can have one."""

import json
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from padlab.export.portable.cropping import crop_advice
from padlab.export.portable.tracing import OPSET, Traced, trace, value_info
from padlab.export.portable.verdict import DECISIONS, VerdictGraph, advice_by_code
from padlab.graphs.standard_operators import non_standard_operators, with_standard_operators
from padlab.runtime.checking.checks import BUILT_IN
from padlab.runtime.notices import notices
from padlab.runtime.spec import StoredDetector
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.support.version import padlab_version

IMAGE = "image"
OUTPUTS = {"decision": [], "score": [], "code": [], "box": [4], "scored": []}


def portable_model(stored: StoredDetector, *, whole: bool, fast_operators: bool) -> bytes:
    """Return the portable ONNX file. With `whole`, it judges the whole picture as one region."""
    _require_portable(stored, whole=whole)
    if not fast_operators:
        stored = replace(stored, classifier=with_standard_operators(stored.classifier))
        if non_standard := non_standard_operators(stored.classifier):
            raise PadlabError(
                f"The classifier uses {listing(sorted(non_standard))}, which standard ONNX does "
                f"not define. Pass {option('fast_operators', True)} to keep those operators. The "
                "file will then run only in ONNX Runtime.",
                "export_failed",
            )
    image = Traced(np.uint8, IMAGE)
    try:
        graph, results = trace(
            lambda own: VerdictGraph(stored, own, whole=whole).outputs(), [image]
        )
    except RuntimeError as error:  # ONNX's version converter raises it.
        raise PadlabError(
            f"The detector's graph cannot be converted to ONNX opset {OPSET} ({error}). Export "
            "the original model with that opset, and import it again.",
            "export_failed",
        ) from None
    del graph.input[:], graph.output[:]
    graph.input.append(value_info(image, ["height", "width", 3]))
    for (name, shape), result in zip(OUTPUTS.items(), results, strict=True):
        graph.node.append(helper.make_node("Identity", [result.name], [name]))
        graph.output.append(value_info(Traced(result.dtype, name), shape))
    domains = {own.domain for own in onnx.load_model_from_string(stored.classifier).graph.node}
    opsets = [helper.make_opsetid(own, 1) for own in sorted(domains - {"", "ai.onnx"})]
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET), *opsets],
        ir_version=10,
        producer_name="padlab",
        producer_version=padlab_version(),
    )
    helper.set_model_props(model, _metadata(stored, whole=whole))
    content: bytes = model.SerializeToString()
    return content


def _require_portable(stored: StoredDetector, *, whole: bool) -> None:
    spec = stored.spec
    own_checks = [code for code in spec.checks if code not in {check.code for check in BUILT_IN}]
    if spec.groups:
        reason = (
            "it needs each person's group, and the file takes only a picture. Train a detector "
            "that uses no groups"
        )
    elif spec.enhancement:
        reason = (
            "ONNX has no operator for its contrast enhancement. Train a detector without "
            f"{option('enhance')}"
        )
    elif spec.lbp:
        reason = "ONNX has no operator for its LBP features. Train a neural network instead"
    elif spec.finder == "outline" and not whole:
        reason = (
            "it finds fingertips by their outlines, in Python code. Pass "
            f"{option('roi', 'none')}, or train a finder with `padlab roi train`"
        )
    elif own_checks:
        reason = (
            f"its capture check {listing(own_checks)} is Python code. Leave the check out with "
            f"{option('skip_checks')}"
        )
    else:
        return
    raise PadlabError(
        f"This detector cannot be exported as a portable file, because {reason}.",
        "unsupported",
    )


def _metadata(stored: StoredDetector, *, whole: bool) -> dict[str, str]:
    spec = stored.spec
    codes = {
        number: {"code": check.code, "problem": check.problem, "advice": check.advice}
        for number, check in advice_by_code(spec.modality).items()
    }
    advice = crop_advice(spec, whole=whole)
    views = [{"scale": view.scale, "shape": view.shape} for view in spec.views]
    return {
        "detector": stored.sha256 or "",
        "model": spec.model,
        "modality": spec.modality,
        "threshold": repr(spec.threshold.value),
        "decisions": json.dumps(DECISIONS),
        "codes": json.dumps(codes),
        "checks": json.dumps(spec.checks),
        "crop": json.dumps({"advice": advice, "views": views} if advice else None),
        "notices": json.dumps([*filter(None, [advice]), *notices(spec)]),
    }
