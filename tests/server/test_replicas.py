"""Several replicas on one real Redis server, and the death of a replica or of the store."""

import asyncio
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import httpx
import pytest
import redis
from helpers import refusal
from local_servers import eventually, free_port, redis_server
from puppet import puppet_detector
from visits import TOKEN, Visit, bearer, frame, held_frame, opening, refused
from warmth import write_warmth

from padlab.server.redis_store import RedisStore

only_redis = pytest.mark.parametrize("store", ["redis"], indirect=True)

_REPLICA_THAT_HANGS = """
import sys, threading
from pathlib import Path
import puppet
from padlab import Detector
from padlab.cli.app import start

detector = puppet.puppet_detector(Path(sys.argv[2]))
detector.locator.finder.find = lambda _: print("judging", flush=True) or threading.Event().wait()
Detector.load = lambda *_, **__: detector
start()
"""


@only_redis
def test_any_replica_takes_any_frame_and_all_count_the_same_attempts(serve, clock):
    replicas = [serve(attempts=1), serve(attempts=1)]
    visit = Visit(replicas[0], clock)
    for replica in cycle(replicas):
        if visit.send(through=replica).raise_for_status().json()["prompt"] == "done":
            break
    assert [opening(replica).status_code for replica in replicas] == [429, 429]
    visit.client = replicas[1]
    assert visit.report()["decision"] == "bona_fide"
    assert visit.get("/picture?turn=3").content.startswith(b"\xff\xd8")
    assert opening(replicas[0]).status_code == 201


def test_frames_are_applied_one_at_a_time(serve, store, clock, puppet):
    first = serve(workers=2)
    visit, second = Visit(first, clock), serve() if store else first
    with held_frame(visit, puppet) as sent:
        for replica in (first, second):
            answer = visit.send(through=replica)
            assert refused(answer) == (429, "frame_in_progress") and answer.headers["retry-after"]
        assert Visit(second, clock).send().status_code == 200
    assert sent.result().status_code == visit.send(through=second).status_code == 200


@only_redis
def test_the_lock_is_renewed_and_a_replica_that_loses_it_changes_nothing(
    serve, store, clock, puppet, monkeypatch
):
    visit, second = Visit(serve(), clock), serve()
    lock, claim = f"padlab:frame:{visit.opened['id']}", RedisStore.claim

    async def stalled(self, pool, holder, *rest):
        return await (
            asyncio.sleep(0, 0) if holder == slow.decode() else claim(self, pool, holder, *rest)
        )

    with redis.Redis.from_url(store) as server, held_frame(visit, puppet) as sent:
        [(slow, until)] = server.zrange(lock, 0, -1, withscores=True)
        eventually(lambda: (server.zscore(lock, slow) or 0) > until)
        monkeypatch.setattr(RedisStore, "claim", stalled)
        eventually(lambda: visit.send(through=second, seconds=0).status_code == 200)
    assert refused(sent.result()) == (429, "frame_in_progress")


@only_redis
def test_a_session_outlives_a_replica_that_is_killed_in_a_frame(serve, store, clock, tmp_path):
    visit = Visit(serve(attempts=1), clock)
    visit.reach_a_turn()
    arguments = ["serve", tmp_path / "copy", "--port", "0", "--store", store, "--attempts", "1"]
    with (
        subprocess.Popen(
            [sys.executable, "-c", _REPLICA_THAT_HANGS, *arguments],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"PADLAB_TOKEN": TOKEN},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process,
        httpx.Client(trust_env=False, timeout=60) as doomed,
        ThreadPoolExecutor() as pool,
    ):
        try:
            doomed.base_url = process.stdout.readline().split()[-1]
            lost = pool.submit(visit.send, through=doomed)
            lost.add_done_callback(lambda _: process.kill())
            assert "judging\n" in process.stdout
            assert refused(visit.send(seconds=0)) == (429, "frame_in_progress")
        finally:
            process.kill()
        assert isinstance(lost.exception(), httpx.TransportError)
    eventually(lambda: visit.send(seconds=0).status_code == 200)
    assert refused(opening(visit.client)) == (429, "too_many_attempts")
    visit.finish()
    assert visit.report()["decision"] == "bona_fide"


@only_redis
def test_a_replica_that_would_judge_otherwise_refuses_the_frame(
    serve, start, store, clock, tmp_path
):
    visit = Visit(serve(), clock)
    other = puppet_detector(tmp_path / "other", checks=("blank",))
    for replica, name in (
        (serve(threshold=0.1), "threshold"),
        (start(other, token=TOKEN, store=store), "detector"),
    ):
        answer = visit.send(through=replica)
        assert refused(answer) == (503, "other_settings") and name in answer.json()["detail"]
    visit.finish()
    assert (visit.report()["decision"], visit.report()["settings"]["threshold"]) == (
        "bona_fide",
        0.5,
    )


def test_a_store_that_is_down_refuses_sessions_until_it_is_back(start, puppet, clock, tmp_path):
    port, down = free_port(), (503, "store_down")
    with redis_server(tmp_path, port) as process:
        client = start(puppet, token=TOKEN, store=f"redis://127.0.0.1:{port}")
        visit = Visit(client, clock)
        visit.reach_a_turn()
        process.send_signal(signal.SIGSTOP)
        assert refused(visit.send()) == down
        process.send_signal(signal.SIGCONT)
        visit.finish()
        assert visit.report()["decision"] == "bona_fide"
        visit = Visit(client, clock)
        with held_frame(visit, puppet) as sent:
            process.kill()
            process.wait()
    answers = sent.result(), opening(client), visit.send(), visit.get(), visit.delete()
    assert {refused(answer) for answer in answers} == {down}
    assert client.post("/v1/check", content=frame(), headers=bearer(TOKEN)).status_code == 200
    with redis_server(tmp_path, port):
        assert refused(visit.send()) == (404, "no_session")
        visit = Visit(client, clock)
        visit.finish()
        assert visit.report()["decision"] == "bona_fide"


@only_redis
def test_every_key_expires_and_deleting_leaves_only_the_attempt(serve, store, clock):
    visit = Visit(serve(), clock, "ada@example.org")
    visit.reach_a_turn()
    with redis.Redis.from_url(store) as server:
        assert all(0 < server.ttl(key) <= 3600 for key in server.scan_iter())
        stored = server.get(f"padlab:session:{visit.opened['id']}")
        assert visit.opened["token"].encode() not in stored
        visit.delete()
        [key] = server.keys()
    assert key.startswith(b"padlab:attempts:") and b"example" not in key


def test_a_store_that_cannot_be_used_is_named_without_its_password(tmp_path):
    folder, port = write_warmth(tmp_path / "detector"), free_port()
    address = f"redis://:hunter2@127.0.0.1:{port}"
    messages = [refusal("serve", folder, "--store", address, code="store_down")]
    with redis_server(tmp_path, port, "--requirepass", "another"):
        messages.append(refusal("serve", folder, "--store", address, code="store_down"))
    for typed in (address.removeprefix("redis://"), address.replace("2@", "2/@"), "memory"):
        messages.append(refusal("serve", folder, "--store", typed, code="bad_option"))
    assert all("--store" in message and "hunter2" not in message for message in messages)
