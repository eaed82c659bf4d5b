"""Other sites, metrics by code and device, and detectors in other processes."""

import pickle

import pytest
from joblib import Parallel, delayed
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
        with pytest.raises(padlab.PadlabError, match="no path and no wildcard"):
            ServiceSettings(allowed_origins=[origin])


def test_device_labels_are_few_and_plain(start):
    client = start()
    for number in range(MOST_DEVICES + 3):
        client.post("/v1/check", content=b"torn", params={"device": f"phone {number}"})
    assert client.post("/v1/check", content=b"x", params={"device": 'a"}\n'}).status_code == 422
    lines = client.get("/metrics").text.splitlines()
    by_device = [line for line in lines if line.startswith("padlab_device_decisions_total")]
    assert len(by_device) == MOST_DEVICES + 1
    assert by_device[-1].endswith('device="other"} 3.0')
    assert f'padlab_no_decisions_total{{code="unreadable"}} {MOST_DEVICES + 3}.0' in lines


def test_a_detector_goes_to_other_processes_by_reference(tmp_path):
    folder = write_warmth(tmp_path / "detector", checks=("blank",))
    detector = padlab.Detector.load(folder, skip_checks="blank")
    pickled = pickle.dumps(detector)
    assert len(pickled) < 600
    results = Parallel(2)(delayed(detector.check)(png(flat(warmth))) for warmth in (-9, 20))
    assert [own.score for own in results] == pytest.approx([score_of(-9), score_of(20)])
    write_warmth(folder, by_group={"dark": 0.1})
    with pytest.raises(padlab.PadlabError, match="holds another detector than"):
        pickle.loads(pickled)
