"""An attacker gets three attempts an hour, however they go about it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from puppet import ATTACK
from visits import Visit, opening, refused
from warmth import png

NONE_LEFT = (429, "too_many_attempts")


def test_failed_abandoned_and_deleted_sessions_each_cost_an_attempt(serve, clock):
    client = serve()
    failed, abandoned, deleted = (Visit(client, clock) for _ in range(3))
    failed.finish(warmth=ATTACK)
    abandoned.reach_a_turn()
    deleted.reach_a_turn()
    assert [own.report()["state"] for own in (failed, abandoned)] == ["done", "open"]
    assert failed.delete().status_code == deleted.delete().status_code == 204
    answer = opening(client)
    assert refused(answer) == NONE_LEFT
    assert int(answer.headers["retry-after"]) == pytest.approx(3600, abs=120)
    assert opening(client, "bob").status_code == 201


def test_an_attempt_is_charged_at_its_first_scored_frame(serve, clock, puppet, monkeypatch):
    client, scored, run = serve(attempts=1), [], puppet.classifier.run
    monkeypatch.setattr(puppet.classifier, "run", lambda *a, **k: scored.append(1) or run(*a, **k))
    dark = Visit(client, clock)
    dark.finish(body=png(np.zeros((48, 64, 3), np.uint8)), seconds=10)
    assert dark.report()["code"] == "no_face"
    visit = Visit(client, clock, turns=0)
    while not scored:
        assert opening(client).status_code == 201
        visit.send().raise_for_status()
    assert refused(opening(client)) == NONE_LEFT


def test_sessions_opened_in_advance_gain_nothing(serve, clock):
    client = serve(workers=4)
    visits = [Visit(client, clock) for _ in range(10)]
    for visit in visits:
        visit.send(seconds=0)
    clock.time += 1
    for visit in visits:
        visit.send(seconds=0)
    with ThreadPoolExecutor(10) as pool:
        clock.time += 2
        answers = list(pool.map(lambda visit: visit.send(seconds=0), visits))
    assert sum(answer.json().get("prompt") in ("left", "right") for answer in answers) == 3
    assert [refused(answer) for answer in answers].count(NONE_LEFT) == 7
    turned_away = visits[[answer.status_code for answer in answers].index(429)]
    assert turned_away.report()["code"] == "too_many_attempts"
    assert refused(turned_away.send()) == (409, "done")


def test_an_acceptance_gives_back_its_own_attempt_once_the_back_end_has_read_it(serve, clock):
    client = serve(attempts=2)
    Visit(client, clock, turns=0).finish(warmth=ATTACK)
    accepted = Visit(client, clock, turns=0)
    accepted.finish()
    assert refused(opening(client)) == NONE_LEFT
    assert accepted.report()["decision"] == "bona_fide"
    Visit(client, clock).reach_a_turn()
    accepted.report()
    assert refused(opening(client)) == NONE_LEFT


@pytest.mark.parametrize("store", [None])
def test_other_spellings_of_a_user_share_the_attempts(serve, clock):
    client = serve(attempts=1)
    Visit(client, clock, "zo\xeb@example.org").reach_a_turn()
    for name in ("ZO\xcb", " zo\xeb", "zoe\u0308", "\uff5ao\xeb", "z\u200bo\xeb", "z\u2060o\xeb"):
        assert refused(opening(client, f"{name}@Example.org\n")) == NONE_LEFT
    assert opening(client, "zoe@example.org").status_code == 201
