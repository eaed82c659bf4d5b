import contextlib
import hashlib
import json
import shutil

import onnx
import pytest
from helpers import raises, refusal
from hypothesis import given
from hypothesis import strategies as st

from padlab import Detector, PadlabError
from padlab.runtime.folder import read_detector, write_detector
from padlab.runtime.spec import FORMAT


@pytest.fixture
def folder(tiny_run, tmp_path):
    return shutil.copytree(tiny_run / "detector", tmp_path / "detector")


def edit_spec(folder, change):
    spec = json.loads((folder / "detector.json").read_text())
    change(spec)
    (folder / "detector.json").write_text(json.dumps(spec))


def replace_classifier(folder, content):
    (folder / "classifier.onnx").write_bytes(content)
    digest = hashlib.sha256(content).hexdigest()
    edit_spec(folder, lambda spec: spec["files"].update({"classifier.onnx": digest}))


def test_a_newer_format_is_refused_by_name(folder, manifest):
    edit_spec(folder, lambda spec: spec.update(format=FORMAT + 1, novelty=True))
    message = refusal("score", folder, manifest, code="newer_format")
    assert f"{folder / 'detector.json'} has format {FORMAT + 1}" in message


@pytest.mark.parametrize("name", ["detector.json", "classifier.onnx"])
@pytest.mark.parametrize("damage", ["cut", "deleted"])
def test_a_damaged_file_is_refused_by_name(folder, manifest, name, damage):
    if damage == "cut":
        (folder / name).write_bytes((folder / name).read_bytes()[:50])
    else:
        (folder / name).unlink()
    code = "missing_file" if (name, damage) == ("detector.json", "deleted") else "bad_detector"
    assert name in refusal("score", folder, manifest, code=code)


def test_a_graph_that_is_no_graph_is_refused(folder, manifest):
    replace_classifier(folder, b"not a graph")
    assert str(folder) in refusal("score", folder, manifest, code="bad_detector")


def test_views_that_do_not_fit_the_graph_are_refused(folder, manifest):
    edit_spec(folder, lambda spec: spec["views"][0].update(size=64))
    assert str(folder) in refusal("score", folder, manifest, code="bad_detector")


def test_weights_outside_the_folder_are_never_read(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(folder / "classifier.onnx")
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights.bin")
    replace_classifier(folder, (tmp_path / "split.onnx").read_bytes())
    with raises("bad_detector", "external data"):
        Detector.load(folder)


@pytest.mark.parametrize("name", ["detector.json", "classifier.onnx"])
def test_a_link_out_of_the_folder_is_not_followed(folder, tmp_path, name):
    (folder / name).symlink_to((folder / name).rename(tmp_path / name))
    with raises("bad_detector", "link"):
        Detector.load(folder)


def test_writing_a_detector_never_replaces_other_files(folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    with raises("bad_output", "notes.txt"):
        write_detector(read_detector(folder), folder)
    assert (folder / "notes.txt").read_text() == "mine"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def mangled(tiny_run, tmp_path_factory):
    return shutil.copytree(tiny_run / "detector", tmp_path_factory.mktemp("fuzz") / "detector")


@given(data=st.data())
def test_a_mangled_description_works_or_is_refused_cleanly(tiny_run, manifest, mangled, data):
    spec = json.loads((tiny_run / "detector" / "detector.json").read_text())
    parent = data.draw(st.sampled_from([spec, spec["threshold"], spec["views"][0], spec["files"]]))
    parent[data.draw(st.sampled_from(sorted(parent)))] = data.draw(JSON)
    (mangled / "detector.json").write_text(json.dumps(spec))
    with contextlib.suppress(PadlabError):
        result = Detector.load(mangled).check(manifest.parent / "a/000/live/0.png")
        assert 0 <= result.score <= 1
        assert 0 <= result.threshold <= 1.000001
