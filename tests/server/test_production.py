"""Other sites, metrics, other people's systems, and detectors in other processes."""

import json
import mimetypes
import os
import pickle
import re
import subprocess
import sys
import tomllib
from dataclasses import replace

import pytest
from helpers import raises
from joblib import Parallel, delayed
from prometheus_client.parser import text_string_to_metric_families
from scipy.special import expit, logit
from static_site import WEB, static_site
from warmth import flat, png, score_of, write_warmth

import padlab
from padlab.server.metrics import MOST_DEVICES
from padlab.server.settings import ServiceSettings


def test_without_a_token_only_the_named_site_is_answered(start):
    client = start(allowed_origins=["https://shop.example"])
    for origin, status in (("https://shop.example", 200), ("https://other.example", 403)):
        answer = client.post("/v1/check", content=png(flat(9)), headers={"Origin": origin})
        assert answer.status_code == status
        assert ("access-control-allow-origin" in answer.headers) == (status == 200)
    for origin in ("*", "https://shop.example/", "shop.example"):
        with raises("bad_option", origin):
            ServiceSettings(allowed_origins=[origin])


def test_device_labels_are_few(start):
    client = start()
    for number in range(MOST_DEVICES + 3):
        client.post("/v1/check", content=b"torn", params={"device": f"phone {number}"})
    lines = client.get("/metrics").text.splitlines()
    by_device = [line for line in lines if line.startswith("padlab_device_decisions_total")]
    assert len(by_device) == MOST_DEVICES + 1
    assert by_device[-1].endswith('device="other"} 3.0')
    assert f'padlab_no_decisions_total{{code="unreadable"}} {MOST_DEVICES + 3}.0' in lines


def samples(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [sample for family in families for sample in family.samples if sample.name == name]


def test_no_name_of_a_device_blocks_a_check_or_breaks_the_metrics(start):
    client = start()
    labels = {
        "iPhone 15/Safari": "iPhone 15/Safari",
        'a"}\\\n\0': 'a"}\\',
        "小米" * 99: "小米" * 32,
    }
    for device in labels:
        answer = client.post("/v1/check", content=png(flat(9)), params={"device": device})
        assert answer.json()["decision"] == "bona_fide"
    counted = samples(client, "padlab_device_decisions_total")
    assert [own.labels["device"] for own in counted] == list(labels.values())


def test_the_metrics_name_the_detector_and_the_threshold_in_use(start, detector):
    [info] = samples(start(threshold=0.75), "padlab_detector_info")
    assert (info.labels["sha256"], info.labels["threshold"]) == (detector.sha256, "0.75")


def test_the_score_buckets_show_a_drift_among_confident_scores(start, detector, monkeypatch):
    client, result, drift = start(), detector.check(png(flat(9))), [-25, -15, -5, 5, 11, 19, 25]
    for log_odds in drift:
        scored = replace(result, score=expit(log_odds))
        monkeypatch.setattr(detector, "check", lambda *_, scored=scored, **__: scored)
        client.post("/v1/check", content=png(flat(9))).raise_for_status()
    *buckets, _ = samples(client, "padlab_score_bucket")
    counts = {round(logit(float(own.labels["le"])), 3): own.value for own in buckets}
    assert counts == {edge: sum(own <= edge for own in drift) for edge in range(-26, 27, 2)}


def test_the_pages_keep_their_types_where_the_system_calls_them_plain_text(start):
    for suffix in (".js", ".css", ".html"):
        mimetypes.add_type("text/plain", suffix)
    client = start()
    for path, kind in {
        "/": "text/html",
        "/static/camera.js": "text/javascript",
        "/web/padlab-check.js": "text/javascript",
        "/web/padlab-check.css": "text/css",
    }.items():
        headers = client.get(path).headers
        assert headers["content-type"].startswith(kind)
        assert headers["cache-control"] == "no-cache"


def test_the_wheel_lists_every_file_of_the_component():
    project = tomllib.loads((WEB.parent / "pyproject.toml").read_text())
    listed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    files = [file.name for file in WEB.iterdir() if file.suffix in (".js", ".css")]
    assert listed == {f"web/{name}": f"padlab/server/web/{name}" for name in files}


def test_dockers_health_check_asks_the_service_and_no_proxy(start, tmp_path):
    [line] = re.findall(r"^HEALTHCHECK CMD (.*)", (WEB.parent / "Dockerfile").read_text(), re.M)
    _, option, program = json.loads(line)

    def is_healthy(port):
        assert "127.0.0.1:8000" in program
        command = [sys.executable, option, program.replace(":8000", f":{port}")]
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0

    with static_site(tmp_path) as other:
        environment = {name: own for name, own in os.environ.items() if "proxy" not in name.lower()}
        environment |= {"HTTP_PROXY": other.address, "http_proxy": other.address}
        assert is_healthy(start(token="secret").base_url.port)
        assert other.requests == []
        assert not is_healthy(other.server_port)


def test_a_detector_goes_to_other_processes_by_reference(tmp_path):
    folder = write_warmth(tmp_path / "detector", checks=("blank",))
    detector = padlab.Detector.load(folder, skip_checks="blank")
    pickled = pickle.dumps(detector)
    assert len(pickled) < 600
    results = Parallel(2)(delayed(detector.check)(png(flat(warmth))) for warmth in (-9, 20))
    assert [own.score for own in results] == pytest.approx([score_of(-9), score_of(20)])
    write_warmth(folder, by_group={"dark": 0.1})
    with raises("input_changed", folder):
        pickle.loads(pickled)
