"""Every detector folder and portable file carries the notices that its parts require."""

import json
import shutil
from pathlib import Path

import onnx
import onnx.parser
import pytest
from helpers import SHARED, needs_shared, succeed
from warmth import write_warmth

import padlab
from padlab.models.registry import all_models, find_model
from padlab.ready.names import READY
from padlab.ready.padlab_face import card
from padlab.runs.packaging import _notice
from padlab.runtime.folder import read_detector, write_detector
from padlab.runtime.notices import notices

MIT = "Permission is hereby granted, free of charge"
APACHE = "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION"
BSD = "Redistributions in binary form must reproduce the above copyright notice"
YUNET = ("Copyright (c) 2020 Shiqi Yu", "WIDER FACE", MIT)
PADLAB_FACE = (
    *YUNET,
    "https://github.com/hukenovs/hagrid/blob/master/license/en_us.pdf",
    "Kapitanov",
    "Lisa DeBruine and Benedict Jones",
    "https://creativecommons.org/licenses/by/4.0/",
    "Copyright (c) 2024 Bahareh Kavousi nejad",
    "Copyright (c) 2021 OpenAI",
)


def lacking(text, required):
    return [words for words in required if words not in text]


def in_folder(folder):
    return (folder / "NOTICES.txt").read_text("utf-8")


def in_portable(file):
    metadata = {own.key: own.value for own in onnx.load(file).metadata_props}
    return " ".join(json.loads(metadata["notices"]))


def of_model(name, notice=None):
    spec = card().spec.model_copy(update={"model": name, "finder": None, "notice": notice})
    return " ".join(notices(spec))


@pytest.mark.parametrize("name", READY)
def test_a_ready_detector_credits_its_makers(name):
    required = ("Copyright 2020 Minivision", APACHE) if name == "silent-face" else PADLAB_FACE[3:]
    assert lacking(of_model(name), required) == []


def test_each_model_has_the_licence_that_the_registry_gives_it():
    texts = {"apache-2.0": APACHE, "mit": MIT, "bsd-3-clause": BSD, "cvnets-license": "Apple Inc."}
    for name, model in all_models().items():
        text = of_model(name)
        if model.licence == "no pretrained weights":
            assert lacking(text, texts.values()) == list(texts.values()), name
        else:
            assert lacking(text, [texts[own] for own in model.licence.split(" and ")]) == [], name
        assert "HaGRID" not in text
        assert "YuNet" not in text


def test_any_network_from_timm_states_its_licence():
    model = find_model("probe:convnext_tiny.fb_in1k")
    assert lacking(of_model(model.name, _notice(model)), (APACHE, "ImageNet")) == []


def test_a_run_and_its_exports(tiny_run, tmp_path):
    for _ in range(2):
        succeed("export", tiny_run, "--precision", "fp32", "--out", tmp_path / "new", "--overwrite")
    assert "comes from timm" in in_folder(tiny_run / "detector")
    assert in_folder(tmp_path / "new") == in_folder(tiny_run / "detector")


def test_the_notices_are_no_part_of_a_detectors_identity(tmp_path):
    folder = write_warmth(tmp_path / "warmth")
    before = padlab.Detector.load(folder).sha256
    (folder / "NOTICES.txt").unlink()
    assert padlab.Detector.load(folder).sha256 == before


def test_a_detector_of_an_earlier_release_gets_them_when_it_is_written_again(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures/format-2/detector"
    old = shutil.copytree(fixture, tmp_path / "old")
    write_detector(read_detector(old), tmp_path / "new")
    padlab.export_portable(old, tmp_path / "old.onnx")
    assert "comes from timm" in in_folder(tmp_path / "new")
    assert "comes from timm" in in_portable(tmp_path / "old.onnx")


@needs_shared
def test_an_imported_model_holds_yunet(tmp_path):
    toy = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 13]> toy (float[1, 3, 32, 32] x) '
        "=> (float[1, 1] y) { mean = ReduceMean(x)  y = Flatten(mean) }"
    )
    onnx.save(toy, tmp_path / "toy.onnx")
    fed = "--size 32 --channels rgb --range 0-1 --normalise none --resize bilinear"
    rest = "--crop-scale 2 --crop-shape square --outputs logits --higher-is bona_fide"
    out = tmp_path / "toy"
    succeed("import", tmp_path / "toy.onnx", "--out", out, *fed.split(), *rest.split())
    padlab.export_portable(out, tmp_path / "portable.onnx")
    for text in (in_folder(out), in_portable(tmp_path / "portable.onnx")):
        assert lacking(text, (*YUNET, "does not know its terms")) == []


@needs_shared
def test_padlab_face_keeps_them_when_it_is_calibrated(padlab_face, tmp_path):
    live = tmp_path / "captures/live"
    live.mkdir(parents=True)
    for photo in sorted((SHARED / "faces/cam-c/live").glob("*.jpg"))[:20]:
        shutil.copy(photo, live)
    succeed("calibrate", "padlab-face", live.parent, "--out", tmp_path / "calibrated")
    assert lacking(in_folder(tmp_path / "calibrated"), PADLAB_FACE) == []
