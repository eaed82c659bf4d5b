"""The portable file gives the detector's verdict, with nothing but ONNX Runtime."""

import json
import shutil
import subprocess

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from helpers import SHARED, needs_shared, refusal, succeed
from PIL import Image
from static_site import WEB
from warmth import flat, score_of, write_warmth

import padlab
from padlab.export.portable.verdict import CODES, DECISIONS
from padlab.runtime.checking.checks import BUILT_IN
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FINGER

needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (WEB / "node_modules").is_dir()), reason="npm install has not run"
)


def verdicts(file):
    session = onnxruntime.InferenceSession(file)
    codes = json.loads(session.get_modelmeta().custom_metadata_map["codes"])

    def of(image):
        decision, score, code, box, _ = session.run(None, {"image": np.ascontiguousarray(image)})
        return DECISIONS[decision], codes[str(code)]["code"] if code else None, float(score), box

    return of


def operators(graph):
    for node in graph.node:
        yield node.domain
        yield from (own for attribute in node.attribute for own in operators(attribute.g))


def test_every_check_on_one_picture_has_a_number():
    assert {check.code for check in BUILT_IN} - set(CODES) == {"still_picture"}


def test_a_file_names_its_detector_and_is_compared_on_the_users_captures(
    tiny_run, manifest, tmp_path
):
    file = tmp_path / "tiny.onnx"
    said = succeed("export", tiny_run, manifest, "--portable", file).out
    assert "on 80 of 80 pictures" in said
    onnx.checker.check_model(file)
    metadata = {own.key: own.value for own in onnx.load(file).metadata_props}
    detector = padlab.Detector.load(tiny_run)
    assert (metadata["detector"], float(metadata["threshold"])) == (
        detector.sha256,
        detector.spec.threshold.value,
    )
    assert json.loads(metadata["codes"])["3"]["advice"].startswith("Move to a brighter place")
    for name, expected in json.loads(
        (tmp_path / "tiny-tests" / "expected.json").read_text()
    ).items():
        result = detector.check(tmp_path / "tiny-tests" / name)
        assert (DECISIONS[expected["decision"]], CODES[expected["code"]]) == (
            result.decision,
            result.code,
        )
    assert "--overwrite" in refusal("export", tiny_run, "--portable", file, code="output_exists")


def test_what_cannot_be_exported_is_refused_with_the_reason(tmp_path):
    file = ("--portable", tmp_path / "a.onnx")
    grouped = write_warmth(tmp_path / "grouped", by_group={"dark": 0.6})
    assert "group" in refusal("export", grouped, *file, code="unsupported")
    outlined = write_warmth(tmp_path / "outlined", finder=FINGER.finder())
    assert "--roi none" in refusal("export", outlined, *file, code="unsupported")
    assert "--precision" in refusal(
        "export", outlined, *file, "--precision", "fp32", code="unused_option"
    )
    succeed("export", outlined, *file, "--roi", "none")
    decision, _, score, box = verdicts(tmp_path / "a.onnx")(flat(-12))
    assert (decision, score, box.tolist()) == (
        "attack",
        pytest.approx(score_of(-12)),
        [0, 0, 64, 48],
    )


def test_the_last_output_says_whether_the_classifier_has_judged(tmp_path):
    limits = CheckLimits(clear_attack=0.1)
    folder = write_warmth(tmp_path / "warmth", checks=("too_dark",), limits=limits)
    session = onnxruntime.InferenceSession(padlab.export_portable(folder, tmp_path / "a.onnx").path)
    last = session.get_outputs()[-1]
    assert (last.name, last.type) == ("scored", "tensor(int32)")

    def outcome(colour):
        image = np.full((48, 64, 3), colour, np.uint8)
        decision, _, code, _, scored = session.run(None, {"image": image})
        return CODES[code] or DECISIONS[decision], scored

    assert outcome((200, 180, 160)) == ("bona_fide", 1)
    assert outcome((100, 150, 200)) == ("attack", 1)
    assert outcome((115, 120, 125)) == ("too_dark", 1)
    assert outcome((30, 20, 10)) == ("too_dark", 0)


@needs_shared
def test_padlab_face_decides_alike_under_every_check_and_with_two_faces(padlab_face, tmp_path):
    file = padlab.export_portable("padlab-face", tmp_path / "face.onnx").path
    assert set(operators(onnx.load(file).graph)) == {""}
    live, replay, masked = (
        decode_image(SHARED / name)
        for name in (
            "faces/cam-c/live/000.jpg",
            "faces/cam-a/spoof/020.jpg",
            "field/selfies-1/113.jpg",
        )
    )
    pictures = [live, replay, masked, np.hstack([live, replay]), live // 4, live * 0, ~live]
    pictures += [live[::-1], live[::5, ::5], live[..., :1].repeat(3, 2), live[:90]]
    pictures += [cv2.GaussianBlur(live, (0, 0), 6), cv2.convertScaleAbs(live, alpha=3)]
    noise = np.random.default_rng(0).normal(0.7 * live, 20).clip(0, 255).astype(np.uint8)
    pictures += [noise, live[::2], np.rot90(live), np.tile(live[::3, ::3], (3, 4, 1))]
    pictures += [np.pad(live, ((80, 0), (107, 107), (0, 0)))]
    verdict, seen = verdicts(file), set()
    for picture in pictures:
        result = padlab_face.check(np.ascontiguousarray(picture), channels="rgb")
        decision, code, score, box = verdict(picture)
        assert (decision, code, np.isnan(score)) == (result.decision, result.code, bool(code))
        if not code:
            lowest = min(result.regions, key=lambda region: region.score)
            np.testing.assert_allclose(box, lowest.box, atol=0.5)
        seen.add(code or decision)
    assert len(seen) >= 12
    assert {"too_noisy", "squashed", "too_crowded"} <= seen


@needs_node
def test_the_node_example(tmp_path):
    file = padlab.export_portable(write_warmth(tmp_path / "warmth"), tmp_path / "warmth.onnx").path
    Image.fromarray(flat(12)).convert("RGBA").save(tmp_path / "photo.png")
    command = ["node", WEB / "node-example.mjs", file, tmp_path / "photo.png"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert answer == {"decision": 1, "score": pytest.approx(score_of(12)), "code": 0}
