"""The portable file: what can be exported, and the model with its metadata."""

import json
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper

from padlab.export.portable.tracing import OPSET, Traced, port, recorded
from padlab.export.portable.verdict import DECISIONS, VerdictGraph, advice_by_code
from padlab.graphs.standard_operators import foreign_operators, with_standard_operators
from padlab.runtime.checking.checks import BUILT_IN
from padlab.runtime.spec import StoredDetector
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.support.version import padlab_version

IMAGE = "image"
OUTPUTS = {"decision": [], "score": [], "code": [], "box": [4]}


def portable_model(stored: StoredDetector, *, whole: bool, fast_operators: bool) -> bytes:
    """With `whole`, the graph judges the whole picture, and finds no region."""
    _require_portable(stored, whole=whole)
    if not fast_operators:
        stored = replace(stored, classifier=with_standard_operators(stored.classifier))
        if foreign := foreign_operators(stored.classifier):
            raise PadlabError(
                f"The classifier uses {listing(sorted(foreign))}, which ONNX does not define. Pass "
                f"{option('fast_operators', True)} to keep them, for ONNX Runtime alone."
            )
    image = Traced(np.uint8, IMAGE)
    try:
        graph, results = recorded(
            lambda own: VerdictGraph(stored, own, whole=whole).outputs(), [image]
        )
    except RuntimeError as error:  # from ONNX's version converter
        raise PadlabError(
            f"The detector's graph cannot be brought to ONNX opset {OPSET} ({error}). Export the "
            "model again with that opset, and import it."
        ) from None
    del graph.input[:], graph.output[:]
    graph.input.append(port(image, ["height", "width", 3]))
    for (name, shape), result in zip(OUTPUTS.items(), results, strict=True):
        graph.node.append(helper.make_node("Identity", [result.name], [name]))
        graph.output.append(port(Traced(result.dtype, name), shape))
    domains = {own.domain for own in onnx.load_model_from_string(stored.classifier).graph.node}
    opsets = [helper.make_opsetid(own, 1) for own in sorted(domains - {"", "ai.onnx"})]
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET), *opsets],
        ir_version=10,
        producer_name="padlab",
        producer_version=padlab_version(),
    )
    helper.set_model_props(model, _metadata(stored))
    content: bytes = model.SerializeToString()
    return content


def _require_portable(stored: StoredDetector, *, whole: bool) -> None:
    spec = stored.spec
    own_checks = [code for code in spec.checks if code not in {check.code for check in BUILT_IN}]
    obstacles = {
        "it needs each person's group, and the file takes only a picture. Train one without "
        "groups": spec.groups,
        "ONNX has no operator for its contrast enhancement. Train one without "
        f"{option('enhance')}": spec.enhancement,
        "ONNX has no operator for its LBP features. Train a network": spec.lbp,
        f"its fingertip finder follows outlines in Python. Pass {option('roi', 'none')}, or train "
        "a finder with `padlab roi train`": spec.finder == "outline" and not whole,
        f"its capture check {listing(own_checks)} is Python code. Leave it out with "
        f"{option('skip_checks')}": own_checks,
    }
    if reason := next((words for words, holds in obstacles.items() if holds), None):
        raise PadlabError(f"This detector cannot be one portable file, because {reason}.")


def _metadata(stored: StoredDetector) -> dict[str, str]:
    spec = stored.spec
    codes = {
        number: {"code": check.code, "problem": check.problem, "advice": check.advice}
        for number, check in advice_by_code(spec.modality).items()
    }
    synthetic = "It was trained on synthetic captures. Do not rely on it for real ones."
    notices = [spec.notice, spec.caution, synthetic * spec.synthetic, spec.taught]
    return {
        "detector": stored.sha256 or "",
        "model": spec.model,
        "modality": spec.modality,
        "threshold": repr(spec.threshold.value),
        "decisions": json.dumps(DECISIONS),
        "codes": json.dumps(codes),
        "checks": json.dumps(spec.checks),
        "notices": json.dumps([str(own) for own in notices if own]),
    }
