"""A graph that is built on first use: after a kill, beside another process, and offline."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import raises

from padlab.support import hub
from padlab.support.files import bytes_digest

CONTENT = b"a graph"
HASH = bytes_digest(CONTENT)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


def never():
    raise AssertionError("It should not have been built.")


def test_callers_that_start_together_build_it_once():
    builds = []

    def build():
        builds.append(time.sleep(0.1))
        return CONTENT

    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda _: hub.built_once("g.onnx", HASH, build), range(4)))
    assert (got, len(builds)) == ([CONTENT] * 4, 1)


def test_what_a_kill_or_a_bad_disk_left_is_replaced(cache):
    hub.built_once("g.onnx", HASH, lambda: CONTENT)
    [kept] = cache.rglob("g.onnx")
    kept.write_bytes(CONTENT[:3])
    kept.with_name(".g.onnx.1234abcd.partial").write_bytes(CONTENT[:3])
    assert hub.built_once("g.onnx", HASH, lambda: CONTENT) == CONTENT
    assert not list(cache.rglob("*.partial"))
    assert hub.built_once("g.onnx", HASH, never) == CONTENT


def test_a_build_with_another_hash_is_neither_used_nor_kept(cache):
    with raises("wrong_checksum", "built here"):
        hub.built_once("g.onnx", HASH, lambda: b"another graph")
    assert not list(cache.rglob("g.onnx"))


def test_it_works_where_the_cache_cannot_be_written(cache):
    cache.write_text("A file stands where the folder should be.")
    assert hub.built_once("g.onnx", HASH, lambda: CONTENT) == CONTENT


def test_a_copy_in_the_models_folder_is_checked_and_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PADLAB_MODELS", str(tmp_path))
    (tmp_path / "g.onnx").write_bytes(CONTENT)
    assert hub.built_once("g.onnx", HASH, never) == CONTENT
    (tmp_path / "g.onnx").write_bytes(b"another graph")
    with raises("wrong_checksum", "Delete it"):
        hub.built_once("g.onnx", HASH, never)
