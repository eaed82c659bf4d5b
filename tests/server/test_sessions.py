"""Sessions over HTTP: results, tokens, time and limits."""

import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest
from clips import encode
from helpers import SHARED, needs_shared, refusal
from local_servers import eventually
from PIL import Image
from puppet import ATTACK, LIVE, puppet_detector
from steering import steered_recording
from visits import TOKEN, Visit, bearer, frame, held_frame, opening, refused
from warmth import flat, png, score_of, write_warmth

from padlab.server.sessions import MOST_OPEN_PER_USER
from padlab.sessions import state

only_memory = pytest.mark.parametrize("store", [None])


def green_of(answer):
    assert answer.headers["content-type"] == "image/jpeg"
    assert answer.headers["cache-control"] == "no-store"
    picture = np.asarray(Image.open(io.BytesIO(answer.content)))
    return picture[len(picture) // 2, len(picture) // 2, 1]


def test_an_accepted_session_gives_its_result_settings_and_pictures(serve, clock, puppet):
    visit = Visit(serve(), clock, "Ada <b>", turns=2)
    expires = datetime.fromisoformat(visit.opened["expires"]).timestamp()
    assert expires == pytest.approx(clock.time + 180, abs=0.01)
    assert (visit.report()["state"], visit.report()["decision"]) == ("open", None)
    prompts = [answer.json()["prompt"] for answer in visit.finish()]
    report = visit.report()
    assert (report["state"], report["decision"], report["code"]) == ("done", "bona_fide", None)
    assert (report["user"], report["turns"], report["detector"]) == ("Ada <b>", 2, puppet.sha256)
    assert report["score"] == pytest.approx(score_of(LIVE))
    assert report["settings"]["threshold"] == 0.5
    assert report["settings"]["rules"] == state.SessionRules(turns=2).model_dump()
    turns = [prompt for prompt in dict.fromkeys(prompts) if prompt in ("left", "right")]
    greens = [green_of(visit.get(f"/picture{query}")) for query in ("", "?turn=1", "?turn=2")]
    expected = [70, *({"left": 100, "right": 40}[turn] for turn in turns)]
    assert greens == pytest.approx(expected, abs=3)
    statuses = [visit.get(f"/picture?{own}").status_code for own in ("turn=3", "turn=0", "n=1")]
    assert statuses == [404, 422, 422]


def test_a_session_is_used_once(serve, clock):
    visit = Visit(serve(), clock, turns=0)
    visit.finish(warmth=ATTACK)
    assert refused(visit.send(frame())) == (409, "done")
    assert visit.report()["decision"] == "attack"
    assert refused(visit.get("/picture")) == (404, "no_picture")
    with ThreadPoolExecutor(6) as pool:
        deleted = sorted(pool.map(lambda _: visit.delete().status_code, range(6)))
    assert deleted == [204, 404, 404, 404, 404, 404]
    assert refused(visit.get()) == refused(visit.send()) == (404, "no_session")


def test_the_device_sees_the_same_for_an_attack_as_for_a_live_person(serve, clock, monkeypatch):
    draw, client, seen = state.draw_tasks, serve(), {}
    monkeypatch.setattr("padlab.sessions.session.draw_tasks", lambda rules, _: draw(rules, 1))
    for user, warmth in (("ada", LIVE), ("eve", ATTACK)):
        visit, spares = Visit(client, clock, user), [Visit(client, clock, user) for _ in range(3)]
        answers = [*visit.finish(warmth=warmth), visit.send()]
        answers += [*(spare.reach_a_turn() for spare in spares), opening(client, user)]
        seen[user] = [(own.status_code, sorted(own.headers), own.content) for own in answers]
        assert visit.report()["decision"] == ("bona_fide" if warmth == LIVE else "attack")
        assert set(answers[0].json()) == {"prompt", "code", "reason"}
    assert seen["ada"] == seen["eve"]
    assert [status for status, *_ in seen["ada"][-5:]] == [409, 200, 200, 429, 429]


@only_memory
@pytest.mark.parametrize("token", [TOKEN, None])
def test_a_sessions_token_works_nowhere_else(serve, clock, token):
    client = serve(token=token)
    visit, other = Visit(client, clock), Visit(client, clock)
    for method, path in (
        ("POST", "/v1/sessions"),
        ("GET", visit.path),
        ("GET", f"{visit.path}/picture"),
        ("DELETE", visit.path),
        ("POST", f"{other.path}/frames"),
        ("POST", "/v1/check"),
        ("GET", "/v1/detector"),
        ("GET", "/metrics"),
    ):
        answer = client.request(method, path, content=frame(), headers=visit.headers)
        assert answer.status_code == 401, path
    for headers in ({}, bearer(TOKEN), {"Authorization": "Bearer é".encode()}):
        answer = client.post(f"{visit.path}/frames", content=frame(), headers=headers)
        assert answer.status_code == 401
    assert visit.send().status_code == 200


@only_memory
def test_a_page_on_an_allowed_site_can_send_frames_and_read_refusals(serve, clock):
    client, origin = serve(allowed_origins=["https://shop.example"]), "https://shop.example"
    visit = Visit(client, clock, turns=0)
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    for site, status in ((origin, 200), ("https://other.example", 400)):
        answer = client.options(f"{visit.path}/frames", headers=asking | {"Origin": site})
        assert answer.status_code == status
    visit.headers["Origin"] = origin
    answers = [*visit.finish(), visit.send()]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {origin}


def test_a_session_expires_by_the_services_clock(serve, clock):
    client = serve()
    visit, finished = Visit(client, clock), Visit(client, clock, turns=0)
    finished.finish()
    assert visit.send(seconds=1).status_code == visit.send(seconds=-5).status_code == 200
    assert refused(visit.send(seconds=185)) == (410, "expired")
    outcome = [visit.report()[key] for key in ("state", "decision", "code")]
    assert outcome == ["expired", "no_decision", "expired"]
    assert finished.report()["decision"] == "bona_fide"


@only_memory
def test_a_late_turn_is_late_whatever_the_device_says(serve, clock):
    visit = Visit(serve(), clock)
    visit.reach_a_turn()
    claimed = visit.client.post(f"{visit.path}/frames?time=1", content=b"x", headers=visit.headers)
    assert claimed.status_code == 422
    assert visit.send(seconds=30).json()["prompt"] == "done"
    assert (visit.report()["decision"], visit.report()["code"]) == ("no_decision", "too_slow")


def test_a_session_is_dropped_and_its_place_is_freed(serve):
    client = serve(session_seconds=0.1, result_seconds=0.1, max_sessions=1)
    path = f"/v1/sessions/{opening(client).json()['id']}"
    eventually(lambda: client.get(path, headers=bearer(TOKEN)).status_code == 404)
    assert opening(client).status_code == 201


def test_sessions_are_bounded_for_each_user_and_in_all(serve, clock):
    client = serve(max_sessions=MOST_OPEN_PER_USER + 2)
    visits = [Visit(client, clock, turns=0) for _ in range(MOST_OPEN_PER_USER)]
    assert refused(opening(client)) == (429, "too_many_sessions")
    visits[0].finish()
    assert [opening(client, user).status_code for user in ("ada", "bob")] == [201, 201]
    for _ in range(MOST_OPEN_PER_USER):
        full = opening(client, "cy")
    assert refused(full) == (503, "store_full") and 0 < int(full.headers["retry-after"]) <= 300
    visits[1].delete()
    assert opening(client, "cy").status_code == 201


@only_memory
def test_frames_are_bounded_in_number_and_size(serve, clock):
    visit, file = Visit(serve(session_frames=3), clock), io.BytesIO()
    Image.new("RGB", (1920, 1440)).save(file, "PNG")
    for body, status in (
        (bytes(4_000_001), 413),
        (iter([bytes(1_000_001)] * 4), 413),
        (file.getvalue(), 413),
        (encode([flat(9)] * 3), 415),
        (b'{"frame": "/9j/"}', 415),
        (b"", 400),
    ):
        assert visit.send(body).status_code == status
    assert Visit(visit.client, clock).send(png(flat(0, 1920, 1080))).status_code == 200
    burst = [("file", frame())] * 2
    assert visit.client.post(f"{visit.path}/frames", files=burst, headers=visit.headers).is_error
    steps = [visit.send(b"torn").json() for _ in range(3)]
    assert [step["code"] for step in steps] == ["unreadable", "unreadable", "too_many_frames"]
    assert (steps[-1]["prompt"], visit.report()["code"]) == ("done", "too_many_frames")


@only_memory
def test_a_wrong_request_to_open_is_explained(serve, start):
    client = serve()
    for body, status, words in (
        (b"", 422, "JSON"),
        (b"{}", 422, "user"),
        (b'{"user": 7}', 422, "user"),
        (b'{"user": " \\u200b"}', 422, "user"),
        (b'{"user": "a\\u0000"}', 422, "user"),
        (b'{"user": "\\ud800"}', 422, "JSON"),
        (b'{"user": "a", "turns": 7}', 422, "0 to 6"),
        (b'{"user": "a", "turns": false}', 422, "turns"),
        (b'{"user": "a", "seed": 1}', 422, "seed"),
        (b" " * 20_000, 413, "too large"),
    ):
        answer = client.post("/v1/sessions", content=body, headers=bearer(TOKEN))
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), body
    assert "does not look for faces" in opening(start()).json()["detail"]


def test_a_session_that_is_deleted_or_expires_during_a_frame_stays_so(serve, clock, puppet):
    client = serve()
    late = Visit(client, clock)
    with held_frame(late, puppet) as sent:
        clock.time += 200
    assert refused(sent.result()) == (410, "expired")
    visit = Visit(client, clock)
    with held_frame(visit, puppet) as sent:
        assert visit.delete().status_code == 204
    assert refused(sent.result()) == refused(visit.get()) == (404, "no_session")


@only_memory
def test_a_frame_that_runs_out_of_memory_can_be_followed_by_another(serve, clock, puppet):
    visit = Visit(serve(), clock)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(puppet.classifier, "run", lambda *_, **__: np.zeros(2**56))
        assert visit.finish()[-1].status_code == 503
    visit.finish()
    assert visit.report()["decision"] == "bona_fide"


@only_memory
def test_a_threshold_decides_checks_and_sessions_and_is_recorded(serve, clock, puppet):
    client = serve(threshold=0.99)
    visit = Visit(client, clock, turns=0)
    visit.finish()
    report = visit.report()
    assert (report["decision"], report["settings"]["threshold"]) == ("attack", 0.99)
    verdict = client.post("/v1/check", content=frame(), headers=bearer(TOKEN)).json()
    assert (verdict["decision"], verdict["threshold"]) == ("attack", 0.99)
    assert client.get("/v1/detector", headers=bearer(TOKEN)).json()["threshold"] == 0.99
    assert verdict["detector"] == report["detector"] == puppet.sha256
    assert puppet.check(frame()).decision == "bona_fide"


def test_a_threshold_that_cannot_apply_is_refused(tmp_path):
    folder = write_warmth(tmp_path, by_group={"dark": 0.6})
    for typed in ("0", "50", "nan"):
        assert typed in refusal("serve", folder, "--threshold", typed, code="bad_option")
    refusal("serve", folder, "--threshold", "0.7", code="unsupported")


def test_a_grouped_detector_takes_the_group_from_the_back_end(start, clock, tmp_path):
    client = start(puppet_detector(tmp_path / "g", by_group={"dark": 0.6, "pale": 0.99}))
    assert "dark, pale" in opening(client).json()["detail"]
    visit = Visit(client, clock, turns=0, group="Pale")
    visit.finish()
    settings = visit.report()["settings"]
    assert (settings["group"], settings["threshold"]) == ("pale", 0.99)
    assert visit.report()["decision"] == "attack"


@only_memory
def test_sessions_are_counted_by_outcome(serve, clock):
    client = serve()
    Visit(client, clock, turns=0).finish()
    Visit(client, clock, turns=0).finish(warmth=ATTACK)
    wrong, _ = Visit(client, clock), Visit(client, clock, "bob")
    wrong.reach_a_turn()
    wrong.finish(body=frame("left" if wrong.prompt == "right" else "right"))
    lines = client.get("/metrics", headers=bearer(TOKEN)).text.splitlines()
    assert {line for line in lines if line.startswith("padlab_sessions") and "total" in line} == {
        "padlab_sessions_opened_total 4.0",
        'padlab_sessions_total{code="",decision="bona_fide"} 1.0',
        'padlab_sessions_total{code="",decision="attack"} 1.0',
        'padlab_sessions_total{code="wrong_turn",decision="no_decision"} 1.0',
    }
    assert 'padlab_session_score_bucket{le="0.5"} 1.0' in lines
    assert "padlab_session_score_count 2.0" in lines


@needs_shared
def test_a_real_recording_that_obeys_is_accepted(start, clock, padlab_face, redis_address):
    camera, began = steered_recording(padlab_face, SHARED / "clips/52.mp4"), clock.time
    visit = Visit(start(padlab_face, store=redis_address), clock, turns=2)
    while visit.report()["state"] == "open":
        visit.send(png(camera.frame(clock.time - began)), seconds=0.25).raise_for_status()
        camera.hear(visit.prompt, clock.time - began)
    assert visit.report()["decision"] == "bona_fide"
    assert len(padlab_face.check(visit.get("/picture").content).regions) == 1
