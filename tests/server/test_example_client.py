"""The example that tests a service, against padlab's own."""

import time
from pathlib import Path

import pytest
from fastapi import HTTPException
from helpers import padlab, read_rows, refusal, succeed
from warmth import flat, png, score_of

from padlab.server.checker import Checker

EXAMPLE = Path(__file__).parents[2] / "examples" / "http_service.py"


def test_a_lab_scores_a_busy_service_and_audits_it(start, tmp_path, monkeypatch):
    captures = {"live/a.png": png(flat(20)), "print/b.png": png(flat(-20)), "print/c.png": b"torn"}
    for name, content in captures.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(content)
    place, arrivals = Checker.reserve_place, []

    def busy_at_first(checker):
        arrivals.append(time.monotonic())
        if len(arrivals) == 1:
            raise HTTPException(429, "Too many requests.", {"Retry-After": "1"})
        return place(checker)

    monkeypatch.setattr(Checker, "reserve_place", busy_at_first)
    token = "a-long-secret-token"
    monkeypatch.setenv("SERVICE_URL", f"{start(token=token).base_url}/v1/check")
    monkeypatch.setenv("SERVICE_TOKEN", token)
    monkeypatch.setenv("no_proxy", "*")
    scoring = ("score", f"{EXAMPLE}:check", tmp_path / "set", "--out", tmp_path / "scores.csv")
    assert "--roi" in refusal(*scoring, "--roi", "none", code="unused_option")
    succeed(*scoring)
    live, attack, torn = read_rows(tmp_path / "scores.csv")
    assert float(live["score"]) == pytest.approx(score_of(20))
    assert (attack["decision"], torn["code"], len(arrivals)) == ("attack", "unreadable", 4)
    assert arrivals[1] - arrivals[0] >= 1
    auditing = ("audit", tmp_path / "scores.csv", "--require", "apcer=0", "--rule", "observed")
    assert padlab(*auditing).code == 4  # The unreadable attack may have got in.
    assert "Yes: met." in succeed(*auditing, "--declined", "unreadable").out
