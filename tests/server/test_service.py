import hashlib
import io
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from clips import encode
from helpers import raises, refusal
from opentelemetry import metrics, trace
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from warmth import flat, png, score_of, write_warmth

from padlab import Detector
from padlab.server.settings import ServiceSettings

TOKEN = "0123456789abcdef"


def measured(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def await_checks(client, count):
    for _ in range(3000):
        if measured(client)["padlab_checks_in_progress",] == count:
            return
        time.sleep(0.01)
    pytest.fail(f"never {count} checks in progress")


def begin_upload(client, length):
    """A connection that has sent its header and no body."""
    connection = socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)
    head = f"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode())
    return connection


def declaring(width, height):
    small = png(flat(0))
    header = b"IHDR" + struct.pack(">II", width, height) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


def noise():
    return png(np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8))


def test_a_body_or_a_form_gets_the_librarys_result(start, detector, tmp_path):
    client, photo = start(), png(flat(7))
    expected = {
        "decision": "bona_fide",
        "score": detector.check(photo).score,
        "threshold": 0.5,
        "reason": None,
        "code": None,
        "scored": True,
        "boxes": [],
        "regions": [],
        "frames": None,
        "deciding_frame": None,
        "detector": hashlib.sha256((tmp_path / "detector/detector.json").read_bytes()).hexdigest(),
        "preview": None,
    }
    assert client.post("/v1/check", content=photo).json() == expected
    assert client.post("/v1/check", files={"file": photo}).json() == expected
    assert client.post("/v1/check", files={"image": ("a.mp4", photo)}).json() == expected


def test_a_browsers_recording_gets_one_decision_and_its_frames(start, detector):
    video = encode([flat(w) for w in range(-30, 10, 2)], "webm", "libvpx", live=True)
    verdict = start(frames=4).post("/v1/check?per_frame=true", content=video).json()
    expected = detector.check(video, frames=4, every_frame=True)
    assert (verdict["decision"], verdict["score"]) == ("attack", expected.score)
    assert {frame["frame"]: frame["score"] for frame in verdict["frames"]} == {
        index: frame.score for index, frame in expected.frames.items()
    }


def test_concurrent_clients_each_get_their_own_score(start):
    client = start(workers=3)
    with ThreadPoolExecutor(16) as pool:
        answers = pool.map(lambda w: client.post("/v1/check", content=png(flat(w))), range(-24, 24))
    scores = [answer.json()["score"] for answer in answers]
    assert scores == pytest.approx([score_of(warmth) for warmth in range(-24, 24)], abs=1e-5)


def test_bad_requests_are_explained_and_counted_beside_decisions(start):
    client = start()
    for capture in (png(flat(9)), png(flat(-9)), png(flat(-9)), noise()[:5000]):
        verdict = client.post("/v1/check", content=capture).json()
    assert verdict["decision"] == "no_decision" and "unreadable" in verdict["reason"]
    assert verdict["scored"] is False
    for request in (
        {},
        {"files": [("file", png(flat(9))), ("file", encode([flat(9)]))]},
        {"content": b"x", "headers": {"content-type": "multipart/form-data"}},
        {"content": b"x", "headers": {"content-type": "multipart/form-data; boundary=b"}},
    ):
        answer = client.post("/v1/check", **request)
        assert answer.status_code == 400 and "Send one image" in answer.json()["detail"]
    assert "per_frame" in client.post("/v1/check?per_frame=perhaps").json()["detail"]
    counts = measured(client)
    for decision, count in {"bona_fide": 1, "attack": 2, "no_decision": 1}.items():
        assert counts["padlab_decisions_total", decision] == count
        assert counts["padlab_decision_ratio", decision] == count / 4
    assert [counts["padlab_refusals_total", code] for code in ("400", "422", "503")] == [4, 1, 0]


def test_too_many_bytes_are_refused_whether_stated_or_not(start):
    client = start(max_megabytes=0.01)
    with begin_upload(client, 10_001) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert client.post("/v1/check", content=iter([bytes(5000)] * 3)).status_code == 413
    assert client.post("/v1/check", content=bytes(10_000)).status_code == 200


def test_refusals_do_not_wait_for_a_busy_detector(start, detector, monkeypatch):
    release, check = threading.Event(), detector.check
    monkeypatch.setattr(detector, "check", lambda *a, **k: release.wait(60) and check(*a, **k))
    client, photo = start(workers=1, queue=1, max_megapixels=0.01, max_seconds=1), png(flat(9))
    with ThreadPoolExecutor() as pool:
        try:
            held = [pool.submit(client.post, "/v1/check", content=photo)]
            await_checks(client, 1)
            for capture, reason in (
                (declaring(50_000, 50_000), "megapixels"),
                (declaring(101, 100), "101×100"),
                (encode([flat(0, 128, 96)]), "128×96"),
                (encode([flat(0)] * 30, "webm", "libvpx", live=True), "too long"),
            ):
                answer = client.post("/v1/check", content=capture)
                assert answer.status_code == 413 and reason in answer.json()["detail"]
            held.append(pool.submit(client.post, "/v1/check", content=photo))
            await_checks(client, 2)
            answer = client.post("/v1/check", content=photo)
            assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
            assert client.get("/healthz").status_code == 200
        finally:
            release.set()
    assert [future.result().status_code for future in held] == [200, 200]
    assert client.post("/v1/check", content=photo).status_code == 200


def test_an_abandoned_or_stalled_upload_gives_its_place_back(start):
    client = start()
    with begin_upload(client, 100):
        await_checks(client, 1)
    await_checks(client, 0)
    client = start(upload_seconds=0.05)
    with begin_upload(client, 100) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
    await_checks(client, 0)


def test_a_stalled_upload_does_not_hold_up_the_exit(start, detector, monkeypatch):
    release, check = threading.Event(), detector.check
    monkeypatch.setattr(detector, "check", lambda *a, **k: release.wait(60) and check(*a, **k))
    client = start(upload_seconds=3600)
    with ThreadPoolExecutor() as pool, begin_upload(client, 100) as stalled:
        arrived = pool.submit(client.post, "/v1/check", content=png(flat(9)))
        await_checks(client, 2)
        client.server.should_exit = True
        stalled.settimeout(30)
        try:
            assert stalled.recv(12) == b"HTTP/1.1 503"
        finally:
            release.set()
        assert arrived.result().json()["decision"] == "bona_fide"
        client.thread.join(30)
        assert not client.thread.is_alive()


def test_a_large_form_is_not_spooled_to_disk(start, monkeypatch):
    spooled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda f: spooled.append(f))
    assert len(noise()) > 2**21
    assert start().post("/v1/check", files={"file": noise()}).json()["score"]
    assert not spooled


def test_an_installed_telemetry_provider_is_given_nothing(start, monkeypatch):
    used = []

    class Tracers(trace.TracerProvider):
        def get_tracer(self, *_, **__):
            used.append("traces")
            return trace.NoOpTracer()

    class Meters(metrics.MeterProvider):
        def get_meter(self, name, *_, **__):
            used.append("metrics")
            return metrics.NoOpMeter(name)

    monkeypatch.setattr(trace, "get_tracer_provider", Tracers)
    monkeypatch.setattr(metrics, "get_meter_provider", Meters)
    assert start().post("/v1/check", content=png(flat(9))).status_code == 200
    assert not used


def test_a_grouped_detector_asks_for_the_group(start, tmp_path):
    client = start(Detector.load(write_warmth(tmp_path / "g", by_group={"dark": 0.6, "pale": 0.9})))
    answer = client.post("/v1/check", content=png(flat(12)))
    assert answer.status_code == 422 and "dark, pale" in answer.json()["detail"]
    assert answer.json()["code"] == "unknown_group"
    assert client.post("/v1/check?group=Pale", content=png(flat(12))).json()["threshold"] == 0.9


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_any_other_address_needs_a_long_token(host):
    for token in (None, "", "secret"):
        with raises("needs_token", "PADLAB_TOKEN"):
            ServiceSettings(host=host, token=token)
    assert TOKEN not in repr(ServiceSettings(host=host, token=TOKEN))


def test_the_command_refuses_before_it_listens(tmp_path, monkeypatch):
    monkeypatch.delenv("PADLAB_TOKEN", raising=False)
    monkeypatch.setattr("padlab.server.listening.listen", lambda _: pytest.fail("it listened"))
    refusal("serve", write_warmth(tmp_path), "--host", "0.0.0.0", code="needs_token")


def test_a_port_in_use_is_named(start, tmp_path):
    port = start().base_url.port
    assert f"port {port}" in refusal(
        "serve", tmp_path / "detector", "--port", port, code="cannot_listen"
    )


def test_the_token_guards_all_but_the_pages_and_health(start):
    client = start(token=TOKEN)
    for method, path in (("POST", "/v1/check"), ("GET", "/v1/detector"), ("GET", "/metrics")):
        for header, status in (
            (b"", 401),
            (f"Bearer {TOKEN[:-1]}é".encode(), 401),
            (f"Bearer {TOKEN}".encode(), 200),
        ):
            answer = client.request(method, path, content=b"x", headers={"Authorization": header})
            assert answer.status_code == status
    assert {client.get(path).status_code for path in ("/", "/docs", "/healthz")} == {200}


def test_without_a_token_other_sites_are_turned_away(start):
    client = start()
    for headers, status in (
        ({"Host": "site.example"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "["}, 403),
        ({"Host": "[::1]:8000", "Origin": "http://localhost:8000"}, 200),
    ):
        assert client.post("/v1/check", content=b"x", headers=headers).status_code == status


def test_the_command_serves_leaves_no_trace_and_stops_cleanly(tmp_path):
    folder, home = write_warmth(tmp_path / "detector"), tmp_path / "home"
    home.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "padlab", "serve", folder, "--port", "0"],
        cwd=home,
        env=os.environ | {"HOME": str(home), "TMPDIR": str(home), "PADLAB_TOKEN": TOKEN},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert client.post("/v1/check", content=b"x").status_code == 401
                client.headers["Authorization"] = f"Bearer {TOKEN}"
                assert client.post("/v1/check", files={"file": noise()}).json()["score"]
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stdout.read().splitlines()[1:] == ["Press Ctrl+C to stop."]
    assert process.returncode == 0
    assert not list(home.iterdir())


def test_the_limit_on_pixels_holds_for_a_burst_as_a_whole(start):
    file = io.BytesIO()
    Image.new("RGB", (1000, 600)).save(file, "PNG")
    client, still = start(max_megapixels=1), ("file", file.getvalue())
    assert client.post("/v1/check", files=[still]).status_code == 200
    refused = client.post("/v1/check", files=[still] * 2)
    assert (refused.status_code, "1.2 megapixels" in refused.text) == (413, True)


@pytest.mark.parametrize(
    "body", [b'{"image": "/9j/4AAQ"}', b"/9j/4AAQ", b"data:image/png;base64,iVBOR", b"image=iVBOR"]
)
def test_a_capture_that_is_sent_as_text_is_refused_with_what_to_send(start, body):
    refused = start().post("/v1/check", content=body)
    assert (refused.status_code, "as the whole body" in refused.text) == (415, True)


def test_an_option_that_would_have_no_effect_is_refused(start):
    client, files = start(), {"file": b"anything"}
    assert (
        "'group' is not a file" in client.post("/v1/check", files=files, data={"group": "a"}).text
    )
    assert "no option 'grup'" in client.post("/v1/check?grup=a", files=files).text
