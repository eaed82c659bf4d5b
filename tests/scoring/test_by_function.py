"""A user's function as the detector."""

import os
import signal

import numpy as np
import polars as pl
import pytest
from helpers import padlab as command

import padlab
from padlab import PadlabError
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
    with pytest.raises(PadlabError, match=r"for .*0\.jpg\. Return a number"):
        padlab.score_with(lambda path: returned, manifest)


def test_after_ctrl_c_no_capture_is_sent_twice(manifest):
    out = manifest.with_name("scores.csv")
    vendor = Vendor({5: lambda: os.kill(os.getpid(), signal.SIGINT)})
    with pytest.raises(KeyboardInterrupt):
        padlab.score_with(vendor, manifest, out=out)
    assert (vendor.sent[-1], out.exists()) == (5, False)
    with pytest.raises(PadlabError, match="holds the answers of"):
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
    with pytest.raises(PadlabError, match=r"'4\.jpg' was not scored"):
        padlab.audit(out, threshold=0.5)
    with pytest.raises(PadlabError, match="Only those can be excluded"):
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
