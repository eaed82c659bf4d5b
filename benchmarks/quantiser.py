"""padlab's first int8 form against ONNX Runtime's own quantiser, and against itself less one pass.

    python benchmarks/quantiser.py SITES.csv [--model NAME] [--keep FOLDER]

Each network has its pretrained weights. 64 captures calibrate it, and 200 others are judged by
many heads, each fitted on a few of them in fp32. A head accepts as many captures in each form,
since each form gets its own threshold. Times are on two threads.

A pass earns its place if, on some network, it saves 5% of the time or keeps more decisions.
"""

import argparse
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from padlab.runtime.modalities import FACE

import padlab  # isort: skip (it turns off ONNX Runtime's telemetry)

import numpy as np
from onnxruntime import quantization as stock
from speed import THREADS, build
from timing import lowest_deciles, processor

from padlab.data.samples import file_of
from padlab.export.to_onnx import export_checked
from padlab.graphs.graph import HEAD_NODE
from padlab.graphs.heads import LinearHead
from padlab.graphs.quantisation import fusion, int8, lowering, rounding
from padlab.models.registry import find_model
from padlab.runtime.classifier import Classifier
from padlab.runtime.imaging.boxes import judged_boxes
from padlab.runtime.imaging.decode import decode_image
from padlab.support.terminal import terminal_table

MODELS = ("clip", "dino", "resnet18", "colfig")
TRANSFORMERS, CONVOLUTIONAL = MODELS[:2], MODELS[2:]
JUDGED, HEADS, FITTED_ON = 200, 400, 16
LEAST_SAVED, LEAST_KEPT = 0.05, 0.15
"""The second is a share of the changed decisions. Less is within the noise of rounding afresh."""


def nothing(*_):
    return None


# The networks that a pass acts on, and how it is switched off.
PASSES = {
    "balancing channels": (MODELS, int8, "balance", nothing),
    "GPTQ rounding": (MODELS, rounding, "_error_spread", nothing),
    "fused attention": (TRANSFORMERS, fusion, "_fuse_attention", nothing),
    "the class token alone": (["clip"], int8, "keep_class_token", nothing),
    "a scale for each token": (["clip"], lowering._Lowering, "_follows_silu", nothing),
    "the first layer on bytes": (["resnet18"], int8, "use_uint8_input", nothing),
    "bytes between layers": (CONVOLUTIONAL, lowering._Lowering, "between_convolutions", nothing),
    "float trunks and patches": (["dino", "colfig"], int8, "integer_layers", fusion.layers),
}


def faces_of(sites):
    rows = padlab.load_samples(sites).table.sample(fraction=1, shuffle=True, seed=0)
    find = FACE.finder().open().find
    for row in rows.iter_rows(named=True):
        image = decode_image(file_of(row))
        yield from ((image, box, row["label"]) for box in judged_boxes(find(image))[:1])


def ours(fp32, calibration, switched_off=None):
    with patch.object(*switched_off) if switched_off else nullcontext():
        return next(int8.int8_forms(fp32, calibration)).graph


def theirs(fp32, calibration, model, *, reduce_range):
    """As its manual advises: dynamic for transformers, and static for convolutions."""

    class Captures(stock.CalibrationDataReader):
        get_next = staticmethod(partial(next, iter(calibration), None))

    options = {"per_channel": True, "reduce_range": reduce_range, "nodes_to_exclude": [HEAD_NODE]}
    with tempfile.TemporaryDirectory() as scratch:
        given, ready, made = (Path(scratch, f"{name}.onnx") for name in "abc")
        given.write_bytes(fp32)
        stock.quant_pre_process(given, ready, skip_symbolic_shape=True)
        if model in TRANSFORMERS:
            stock.quantize_dynamic(ready, made, op_types_to_quantize=["MatMul"], **options)
        else:
            layers = ["Conv", "MatMul", "Gemm", "Add", "Relu", "MaxPool"]
            options |= {"activation_type": stock.QuantType.QUInt8, "op_types_to_quantize": layers}
            stock.quantize_static(ready, made, Captures(), **options)
        return made.read_bytes()


def variants(model, fp32, calibration):
    made = {
        "fp32": lambda: fp32,
        "stock": partial(theirs, fp32, calibration, model, reduce_range=False),
        "stock, 7-bit weights": partial(theirs, fp32, calibration, model, reduce_range=True),
        "padlab": partial(ours, fp32, calibration),
    }
    for name, (models, *switch) in PASSES.items():
        if model in models:
            made[f"without {name}"] = partial(ours, fp32, calibration, switch)
    return made


def changed_share(exact, rounded, live):
    rng, changed = np.random.default_rng(0), []
    for _ in range(HEADS):
        drawn = [rng.choice(np.flatnonzero(own), FITTED_ON, replace=False) for own in (live, ~live)]
        head = fitted_head(exact, *drawn)
        others = np.delete(np.arange(len(live)), np.concatenate(drawn))
        before, after = (np.argsort(np.argsort(e[others] @ head)) for e in (exact, rounded))
        attacks = np.count_nonzero(~live[others])
        changed.append(np.mean((before >= attacks) != (after >= attacks)))
    return float(np.mean(changed))


def fitted_head(embeddings, live, attacks):
    """Ridge regression, solved over the few captures."""
    standard = (embeddings - embeddings.mean(axis=0)) / (spread := embeddings.std(axis=0) + 1e-6)
    rows, signs = standard[np.concatenate([live, attacks])], np.repeat([1, -1], FITTED_ON)
    return rows.T @ np.linalg.solve(rows @ rows.T + len(rows) * np.eye(len(rows)), signs) / spread


def kept(path, make):
    if not path.exists():
        path.write_bytes(make())
    return path.read_bytes()


def compare(model, faces, work):
    preparation = find_model(model).preparation(FACE)
    crops = [preparation.crops(image, box) for image, box, _ in faces]
    inputs = [preparation.inputs(views, None) for views in crops]
    calibration, judged = inputs[:-JUDGED], inputs[-JUDGED:]
    live = np.array([label == "bona_fide" for *_, label in faces[-JUDGED:]])

    def export():
        backbone = build(model)
        return export_checked(backbone, LinearHead(np.ones(backbone.width, "f"), 0.0), crops[:1])

    calls, embeddings = {}, {}
    for name, make in variants(model, kept(work / f"{model}.onnx", export), calibration).items():
        graph = kept(work / f"{model} {name}.onnx", make)

        def embed(graph=graph):
            several = Classifier(graph)
            return np.array([out.embedding for out in several.map(several.run, judged)]).tobytes()

        content = kept(work / f"{model} {name}.features", embed)
        embeddings[name] = np.frombuffer(content, np.float32).reshape(JUDGED, -1)
        calls[name] = partial(Classifier(graph, threads=THREADS).run, judged[0])
    ms, exact = lowest_deciles(calls), embeddings["fp32"]
    return {
        name: (
            ms[name],
            changed_share(exact, own, live),
            np.linalg.norm(own - exact) / np.linalg.norm(exact - exact.mean(axis=0)),
        )
        for name, own in embeddings.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites", type=Path)
    parser.add_argument("--model", choices=MODELS, action="append", help="by default all")
    parser.add_argument("--keep", type=Path, help="a folder to keep the graphs in, and reuse")
    arguments = parser.parse_args()
    print(processor())
    faces = list(islice(faces_of(arguments.sites), int8.OBSERVED_CAPTURES + JUDGED))
    gains = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        for model in arguments.model or MODELS:
            found = compare(model, faces, work)
            rows = [(n, f"{ms:.1f}", f"{c:.2%}", f"{e:.3f}") for n, (ms, c, e) in found.items()]
            header = (model, "ms", "decisions changed", "feature error")
            print(terminal_table([header, *rows]), end="\n\n", flush=True)
            for name in (name for name in PASSES if f"without {name}" in found):
                whole, without = found["padlab"], found[f"without {name}"]
                gains[name].append((model, 1 - whole[0] / without[0], 1 - whole[1] / without[1]))
    print(f"Time saved (at least {LEAST_SAVED:.0%}), or changes spared (at least {LEAST_KEPT:.0%})")
    for name, own in gains.items():
        earns = any(saved >= LEAST_SAVED or spared >= LEAST_KEPT for _, saved, spared in own)
        figures = "; ".join(f"{model} {saved:.0%}, {spared:.0%}" for model, saved, spared in own)
        print(f"  {name}: {figures} ({'met' if earns else 'MISSED'})")


if __name__ == "__main__":
    main()
