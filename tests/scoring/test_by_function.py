"""A user's function as the detector."""

import os
import signal
import sys
import threading
from functools import partial

import numpy as np
import polars as pl
import pytest
from helpers import padlab as command
from helpers import raises

import padlab
from padlab.scoring import function


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    monkeypatch.setattr(function, "FIRST_WAIT", 0)
    for number in range(14):
        (tmp_path / f"{number}.jpg").write_text(str(number))
    rows = [f"{n}.jpg,{'live' if n % 2 else 'print'},s{n}" for n in range(14)]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,subject", *rows]))
    return tmp_path / "list.csv"


class Vendor:
    def __init__(self, trouble=None):
        self.sent, self.trouble = [], trouble or {}

    def __call__(self, path):
        number = int(path.stem)
        self.sent.append(number)
        if number in self.trouble:
            self.trouble[number]()
        return 0.9 if number % 2 else 0.1


def lose_connection():
    raise ConnectionError("reset by peer")


@pytest.mark.parametrize(
    ("returned", "cells"),
    [
        (np.float32(0.5), (0.5, None, None)),
        (True, (None, "bona_fide", None)),
        ("spoof", (None, "attack", None)),
        ((83, "pass"), (83, "bona_fide", None)),
        ((False, 0.2), (0.2, "attack", None)),
        ("FACE_NOT_FOUND", (None, "no_decision", "FACE_NOT_FOUND")),
        ({"score": 0, "decision": "no_decision", "reason": "dark"}, (None, "no_decision", "dark")),
        (None, (None, None, None)),
    ],
)
def test_what_a_function_may_return(manifest, returned, cells):
    table = padlab.score_with(lambda path: returned, manifest)
    assert table["score", "decision", "reason"].row(0) == cells
    assert table["seconds"].min() >= 0
    assert table["answered_at"].str.to_datetime(time_zone="UTC").count() == 14


@pytest.mark.parametrize("returned", ["green", (0.1, 0.9), {"liveness": 1}, float("inf")])
def test_an_answer_that_cannot_be_understood_stops_at_once(manifest, returned):
    with raises("bad_function", "0.jpg"):
        padlab.score_with(lambda path: returned, manifest)


def test_after_ctrl_c_no_capture_is_sent_twice(manifest):
    out = manifest.with_name("scores.csv")
    vendor = Vendor({5: lambda: os.kill(os.getpid(), signal.SIGINT)})
    with pytest.raises(KeyboardInterrupt):
        padlab.score_with(vendor, manifest, out=out)
    assert (vendor.sent[-1], out.exists()) == (5, False)
    with raises("input_changed"):
        padlab.score_with(lambda path: 1, manifest, out=out)
    padlab.score_with(vendor, manifest, out=out)
    assert vendor.sent == list(range(14))
    assert padlab.audit(out, threshold=0.5).overall.misclassified.total == 14
    assert not list(out.parent.glob("*.progress"))


def test_a_failure_is_the_labs_until_it_is_resolved_or_excluded(manifest):
    out, vendor = manifest.with_name("scores.csv"), Vendor({4: lose_connection})
    table = padlab.score_with(vendor, manifest, out=out)
    assert vendor.sent.count(4) == 4
    assert table.filter(code="lab_failure")["reason"].to_list() == [
        "ConnectionError: reset by peer"
    ]
    with raises("unscored_captures", "'4.jpg'"):
        padlab.audit(out, threshold=0.5)
    with raises("unknown_name", "'2.jpg'"):
        padlab.audit(out, threshold=0.5, exclude=["4.jpg", "2.jpg"])
    for labels in (None, manifest):
        audit = padlab.audit(out, threshold=0.5, exclude="4.jpg", labels=labels)
        assert (audit.overall.apnrr.total, audit.to_dict()["excluded"]) == (6, ["4.jpg"])
    vendor.sent, vendor.trouble = [], {}
    padlab.score_with(vendor, manifest, out=out)
    assert vendor.sent == [4]
    assert padlab.audit(out, threshold=0.5).overall.apnrr.total == 7


def test_a_service_that_is_down_is_not_sent_everything(manifest):
    vendor = Vendor(dict.fromkeys(range(14), lose_connection))
    table = padlab.score_with(vendor, manifest, retries=0)
    assert (len(vendor.sent), table.select(pl.col("code").eq("lab_failure").sum()).item()) == (
        10,
        14,
    )


def test_the_command_fails_until_every_capture_has_an_answer(manifest, tmp_path):
    vendor, out = tmp_path / "vendor.py", tmp_path / "scores.csv"
    vendor.write_text("def check(path):\n    return 1 / int(path.read_text())\n")
    score = ("score", f"{vendor}:check", manifest, "--out", out)
    assert command(*score).code == 2
    assert pl.read_csv(out)["code"].to_list() == ["lab_failure", *[None] * 13]
    (tmp_path / "0.jpg").write_text("20")
    assert command(*score).code == 0


def test_other_keys_become_columns(manifest):
    def check(path):
        if path.stem == "2":
            return {"score": 0, "error": "timeout"}
        if path.stem == "4":
            return {"error": "no face"}
        return {"score": int(path.stem) % 2, "Face": {"size": np.array([1, 2])}}

    out = manifest.with_name("scores.csv")
    table = padlab.score_with(check, manifest, out=out)
    assert table["score", "error", "face_size"].rows()[1:5] == [
        (1, None, "[1 2]"),
        (0, "timeout", None),
        (1, None, "[1 2]"),
        (None, "no face", None),
    ]
    assert pl.read_csv(out)["error"].drop_nulls().to_list() == ["timeout", "no face"]


def test_a_key_never_takes_the_place_of_a_samples_column(manifest):
    manifest.write_text("path,label,tone,answer_tone,seconds\n0.jpg,print,dark,mine,12")
    keys = ["Label", "label", "tone", "subject", "user_id", "transaction", "seconds", "_path"]
    table = padlab.score_with(lambda path: {"score": 1} | {key: key for key in keys}, manifest)
    [row] = table.to_dicts()
    own = ["path", "label", "tone", "answer_tone", "own_seconds"]
    assert [row[name] for name in own] == ["0.jpg", "attack", "dark", "mine", "12"]
    assert {row[name] for name in row if name.startswith("answer_")} == {*keys, "mine"}


@pytest.mark.parametrize(
    ("returned", "code"),
    [
        ("FACE_NOT_FOUND", "FACE_NOT_FOUND"),
        ({"decision": "no_decision", "reason": "dark"}, "dark"),
        ({"decision": "no_decision", "reason": "It is dark.", "code": "E7"}, "E7"),
        ("no_decision", None),
    ],
)
def test_a_non_response_has_the_functions_word_as_its_code(manifest, returned, code):
    assert padlab.score_with(lambda path: returned, manifest)["code"][0] == code


def test_a_call_that_hangs_is_given_up_on_and_its_resend_is_the_same_capture(manifest):
    out, release = manifest.with_name("scores.csv"), threading.Event()
    vendor = Vendor({4: release.wait})
    table = padlab.score_with(vendor, manifest, out=out, timeout=1)
    release.set()
    assert vendor.sent == list(range(14))
    assert table.drop_nulls("code")["path", "score", "code"].rows() == [("4.jpg", None, "timeout")]
    table = padlab.score_with(vendor, manifest, out=out)
    assert vendor.sent[14:] == [4]
    assert table.filter(path="4.jpg")["score", "code"].rows() == [(0.1, None)]


def test_a_file_is_loaded_and_called_on_one_thread(manifest, tmp_path):
    (tmp_path / "sdk.py").write_text(
        "import sqlite3\nsdk = sqlite3.connect(':memory:')\n"
        "def check(path):\n    return sdk.execute('select 0.5').fetchone()[0]\n"
    )
    assert set(padlab.score_with(f"{tmp_path}/sdk.py:check", manifest)["score"]) == {0.5}


def test_with_no_time_limit_the_function_runs_on_the_callers_thread(manifest):
    own = threading.current_thread()
    table = padlab.score_with(lambda path: threading.current_thread() is own, manifest, timeout=0)
    assert set(table["decision"]) == {"bona_fide"}


@pytest.mark.parametrize("changed", ["vendor.py", "vendor_settings.py"])
def test_resuming_with_changed_code_is_refused(manifest, tmp_path, monkeypatch, changed):
    monkeypatch.delitem(sys.modules, "vendor_settings", raising=False)
    (tmp_path / "vendor_settings.py").write_text("SCALE = 1\n")
    (tmp_path / "vendor.py").write_text(
        f"import vendor_settings  # {changed}\n"
        "def check(path):\n    return vendor_settings.SCALE / int(path.stem)\n"
    )
    score = partial(
        padlab.score_with, f"{tmp_path}/vendor.py:check", manifest, out=tmp_path / "s.csv"
    )
    score()
    score()
    with (tmp_path / changed).open("a") as file:
        file.write("SCALE = 100\n")
    with raises("input_changed", "its code"):
        score()
    assert score(overwrite=True).height == 14


def test_resuming_with_other_fixed_arguments_is_refused(manifest):
    def check(path, scale):
        return scale / int(path.stem)

    out = manifest.with_name("scores.csv")
    padlab.score_with(partial(check, scale=1), manifest, out=out)
    with raises("input_changed", "its code"):
        padlab.score_with(partial(check, scale=2), manifest, out=out)


def test_a_function_that_never_answered_may_be_fixed(manifest):
    out = manifest.with_name("scores.csv")
    padlab.score_with(lambda path: 1 / 0, manifest, out=out)
    assert set(padlab.score_with(lambda path: 0.5, manifest, out=out)["score"]) == {0.5}


def test_a_second_command_on_the_same_output_is_refused(manifest):
    out, second, refusals = manifest.with_name("scores.csv"), Vendor(), []

    def start_another():
        with raises("output_busy") as refusal:
            padlab.score_with(second, manifest, out=out, overwrite=True)
        refusals.append(refusal)

    table = padlab.score_with(Vendor({3: start_another}), manifest, out=out)
    assert (len(refusals), second.sent, table["score"].count()) == (1, [], 14)
    assert not list(out.parent.glob(".*"))
