"""int8 against eager PyTorch, and the whole path against its parts. Batch 1, two threads.

    python benchmarks/speed.py FACES [--keep FOLDER]

FACES is a folder of 640 × 480 frames. Each model has its pretrained weights under an arbitrary
head, since time does not depend on training, and takes the first int8 form that `auto` would try.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import padlab  # isort: skip (it turns off ONNX Runtime's telemetry)

import numpy as np
import timm
import torch
from timing import judge, lowest_deciles, medians, processor

from padlab.data.folders import list_captures
from padlab.export.to_onnx import export_checked, to_unit_range
from padlab.graphs.graph import Graph
from padlab.graphs.heads import LinearHead
from padlab.graphs.quantisation.int8 import OBSERVED_CAPTURES, int8_forms
from padlab.models.backbone import Backbone
from padlab.models.cost import measure
from padlab.models.model import BuildOptions
from padlab.models.registry import find_model
from padlab.runtime.classifier import Classifier
from padlab.runtime.folder import read_detector, write_detector
from padlab.runtime.imaging.boxes import judged_boxes
from padlab.runtime.imaging.decode import Pixels, decode_image
from padlab.runtime.modalities import FACE
from padlab.runtime.spec import DetectorSpec, StoredDetector, Threshold
from padlab.support.sessions import open_session

THREADS = 2
LEAST_SPEED_UP = {
    "resnet18": 5.5,
    "deit-s": 4.5,
    "dino": 4.5,
    "colfig": 6.0,
    "clip": None,
    "dino-fast": None,
}
LEAST_SHARE = {"clip": 0.7}


def build(name: str) -> Backbone:
    torch.manual_seed(0)
    model = find_model(name)
    backbone = model.build(BuildOptions(model.preparation(FACE))).eval().requires_grad_(False)
    for parameter in backbone.parameters():  # ColFig's streams start alike, and would be merged
        parameter *= 1 + 1e-3 * torch.randn_like(parameter)
    return backbone


def prepare(name: str, frames: list[Path], work: Path) -> None:
    """Writes the fp32 graph and an int8 detector."""
    if (work / name).exists():
        return
    backbone, preparation = build(name), find_model(name).preparation(FACE)
    finder = FACE.finder()
    find, crops = finder.open().find, []
    for path in frames[:: max(1, len(frames) // OBSERVED_CAPTURES)]:
        image = decode_image(path)
        crops += [preparation.crops(image, box) for box in judged_boxes(find(image))[:1]]
    head = LinearHead(np.linspace(-0.01, 0.01, backbone.width, dtype=np.float32), 0.0)
    fp32 = export_checked(backbone, head, crops[:1])
    (work / f"{name}.onnx").write_bytes(fp32)
    form = next(int8_forms(fp32, [preparation.inputs(views, None) for views in crops]))
    spec = DetectorSpec(
        **dict(preparation),
        model=name,
        modality="face",
        precision="int8",
        finder=finder.kind,
        threshold=Threshold(value=0.5, operating_point="eer", chosen_on="nothing"),
    )
    write_detector(StoredDetector(spec, form.graph, finder), work / name)


def large_product() -> tuple[Callable[[], object], float]:
    """Products of bytes with no conversion before or after, and their GMAC."""
    from onnx import TensorProto, helper

    side = 1024
    given = helper.make_tensor_value_info("a", TensorProto.UINT8, [side, side])
    made = helper.make_tensor_value_info("c", TensorProto.INT32, [side, side])
    graph = Graph([], {}, {}, [given], [made], 20)
    values = np.random.default_rng(0).integers(0, 64, (side, side), dtype=np.uint8)
    graph.emit("MatMulInteger", ["a", graph.constant(values, np.int8)], "c")
    session = open_session(graph.serialise(), THREADS)
    # As long as a network's pass, so that waking the threads weighs no more on it.
    return lambda: [session.run(None, {"a": values}) for _ in range(16)], 16 * side**3 / 1e9


def classifiers(work: Path, frame: Pixels) -> None:
    product, gmac = large_product()
    runs = {}
    for name, least in LEAST_SPEED_UP.items():
        stored, fp32 = read_detector(work / name), (work / f"{name}.onnx").read_bytes()
        inputs = stored.spec.inputs(stored.spec.crops(frame, None), None)
        views = [to_unit_range(torch.tensor(view)).contiguous() for view in inputs.values()]
        runs[name] = {
            "eager": partial(build(name), *views),
            "fp32": partial(Classifier(fp32, threads=THREADS).run, inputs),
            "int8": partial(Classifier(stored.classifier, threads=THREADS).run, inputs),
        }
        ms = medians(runs[name], rounds=8)
        best = lowest_deciles({"int8": runs[name]["int8"], "product": product})
        peak = gmac / best["product"] * 1000
        share = measure(name).gmac / best["int8"] * 1000 / peak
        print(
            f"{name}: {', '.join(f'{form} {value:.2f} ms' for form, value in ms.items())}; "
            f"{share:.0%} of {peak:.0f} GMAC/s; {len(fp32) / 1e6:.1f} to "
            f"{len(stored.classifier) / 1e6:.1f} MB"
        )
        if least:
            judge("times as fast as eager", ms["eager"] / ms["int8"], least=least)
        if name in LEAST_SHARE:
            judge("share of the int8 matrix rate", share, least=LEAST_SHARE[name])
        judge("share of the float size", len(stored.classifier) / len(fp32), most=0.35)
    ms = medians({"fast": runs["dino-fast"]["int8"], "resnet": runs["resnet18"]["fp32"]})
    judge("share of fp32 resnet18's time", ms["fast"] / ms["resnet"], most=0.7)


def whole_check(detector: padlab.Detector, photo: Path, network: str, least: float) -> None:
    """Time a check of one JPEG against an eager pass of the whole network that it is built on."""
    content = photo.read_bytes()
    assert len(detector.check(content).boxes) == 1
    eager = partial(timm.create_model(network, img_size=224).eval(), torch.rand(1, 3, 224, 224))
    ms = medians({"check": lambda: detector.check(content), "eager": eager})
    print(f"A check of one JPEG: {ms['check']:.1f} ms; eager {network}: {ms['eager']:.1f} ms")
    judge("times as fast", ms["eager"] / ms["check"], least=least)


def folder(detector: padlab.Detector, faces: Path, frames: list[Path]) -> None:
    own = 0.0
    for path in frames:
        image = decode_image(path)
        started = time.perf_counter()
        boxes = judged_boxes(detector.locator.finder.find(image))
        own += time.perf_counter() - started
        for box in boxes:
            inputs = detector.spec.inputs(detector.spec.crops(image, box), None)
            started = time.perf_counter()
            detector.classifier.run(inputs)
            own += time.perf_counter() - started
    started = time.perf_counter()
    detector.score(faces)
    whole = time.perf_counter() - started
    print(f"{len(frames):,} frames: {whole:.1f} s; finder and classifier alone: {own:.1f} s")
    judge("times their own time", whole / own, most=1.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder to keep the graphs in, and reuse")
    arguments = parser.parse_args()
    frames = [arguments.faces / name for name in list_captures(arguments.faces)]
    print(processor())
    torch.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        work = arguments.keep or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        for name in LEAST_SPEED_UP:
            prepare(name, frames, work)
        detector = padlab.Detector.load(work / "dino", threads=THREADS)
        photo = next(path for path in frames if len(detector.check(path).boxes) == 1)
        with torch.inference_mode():
            classifiers(work, decode_image(photo))
            whole_check(detector, photo, "vit_small_patch14_dinov2", least=2.5)
            ready = padlab.Detector.load(threads=THREADS)
            whole_check(ready, photo, "vit_base_patch16_clip_quickgelu_224", least=9)
        folder(detector, arguments.faces, frames)


if __name__ == "__main__":
    main()
