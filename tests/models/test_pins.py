import hashlib
import json

import pytest
import timm
from helpers import raises
from safetensors.torch import save_file

import padlab
from padlab.models.timm_backbone import weights_file
from padlab.support.hub import Pin
from padlab.support.pins import PINS

COMMIT, REPOSITORY = "c" * 40, "timm/test_resnet.r160_in1k"


@pytest.fixture
def published(monkeypatch, tmp_path):
    """The file that the hub gives, and the revisions that it was asked for."""
    file, asked = tmp_path / COMMIT / "model.safetensors", []
    file.parent.mkdir()
    save_file(timm.create_model("test_resnet").state_dict(), file)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, revision, **__: asked.append(revision) or file
    )
    return file, asked


def test_a_run_records_what_it_started_from(published, manifest, tmp_path):
    tiny = {"size": 32, "roi": "none", "precision": "fp32", "no_augment": True}
    run = padlab.train(manifest, out=tmp_path / "run", model="probe:test_resnet", **tiny)
    sha256 = hashlib.sha256(published[0].read_bytes()).hexdigest()
    assert json.loads((run.path / "run.json").read_text())["downloads"] == {
        f"huggingface.co/{REPOSITORY}/model.safetensors": {"sha256": sha256, "revision": COMMIT}
    }


def test_pinned_weights_come_from_their_commit_and_must_have_their_hash(published, monkeypatch):
    monkeypatch.setitem(PINS, REPOSITORY, Pin("0" * 64, COMMIT))
    with raises("wrong_checksum"):
        weights_file("test_resnet")
    assert published[1] == [COMMIT, COMMIT]


def test_a_damaged_file_in_the_cache_is_downloaded_again(published, monkeypatch, tmp_path):
    intact, damaged = published[0], tmp_path / "damaged"
    damaged.write_bytes(intact.read_bytes()[:100])
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(damaged))
    pin = Pin(hashlib.sha256(intact.read_bytes()).hexdigest(), COMMIT)
    monkeypatch.setitem(PINS, REPOSITORY, pin)
    assert weights_file("test_resnet") == intact
