"""Runs of a frozen model: from live faces alone, in one pass, and saying what they trained on."""

import json

import polars as pl
import pytest
from fastapi.testclient import TestClient
from helpers import refusal, succeed, write_rows

import padlab
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runtime.classifier import Classifier
from padlab.server.app import create_app
from padlab.server.settings import ServiceSettings
from padlab.support.pins import PINS

FROZEN = {"model": "probe:test_vit", "random_weights": True, "size": 32, "roi": "none"}


@pytest.fixture(scope="module")
def frame(manifest):
    return padlab.load_samples(manifest).to_frame()


@pytest.fixture(scope="module")
def live_run(frame, tmp_path_factory):
    """The run, and the inputs of every pass through a graph."""
    passes, run = [], Classifier.run

    def counted(classifier, inputs):
        passes.append(inputs["view0"].tobytes())
        return run(classifier, inputs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Classifier, "run", counted)
        live, out = frame.filter(label="bona_fide"), tmp_path_factory.mktemp("live")
        return padlab.train(live, out=out, precision="fp32", **FROZEN), passes


def test_live_faces_alone_give_a_detector_and_no_rate_of_attacks(live_run, frame):
    run, _ = live_run
    threshold = run.detector.spec.threshold
    assert (threshold.operating_point, threshold.chosen_on) == (
        "bpcer=0.05",
        "32 cross-validated scores",
    )
    assert json.loads((run.path / "audit.json").read_text())["overall"]["apnrr"]["total"] == 0
    assert {*run.scores()["label"], *run.scores("dev")["label"]} == {"bona_fide"}
    assert "and no real attacks" in (run.path / "report.html").read_text()
    # These attacks are blue, which a detector that saw only warm captures may decline.
    outcomes = set(run.detector.score(frame.filter(label="attack"))["decision", "code"].rows())
    assert outcomes - {("no_decision", "false_colour")} == {("attack", None)}


def test_features_are_computed_once(live_run):
    _, passes = live_run
    # Eight captures check the export, and five more passes time it.
    assert len(passes) - len(set(passes)) <= 8 + 5 + 1


def test_score_and_the_service_say_what_it_was_trained_on(live_run, manifest):
    run, _ = live_run
    said = succeed("score", run.path, manifest.parent / "a/000/live/0.png").err
    assert (
        "It was trained on 32 bona fide captures and no real attacks. It was also trained on "
        "simulated attacks (print, replay). The captures come from 8 people and 2 devices or sites."
        in said
    )
    with TestClient(
        create_app(run.detector, ServiceSettings()), base_url="http://127.0.0.1"
    ) as client:
        assert client.get("/v1/detector").json()["taught"] == {
            "bona_fide": 32,
            "real_attacks": {},
            "simulated_attacks": ["print", "replay"],
            "people": 8,
            "devices": 2,
        }


def test_it_exports_again_as_it_is_or_smaller(live_run, tmp_path):
    run, _ = live_run
    same = run.export(tmp_path / "same", precision="fp32").spec.threshold.value
    assert same == pytest.approx(run.detector.spec.threshold.value, rel=1e-4)
    assert run.export(tmp_path / "small", precision="dq").spec.taught == run.detector.spec.taught


def test_live_fingers_alone_give_a_detector_that_says_what_its_evidence_is(
    finger_manifest, tmp_path
):
    options = FROZEN | {"modality": "finger", "precision": "fp32"}
    run = padlab.train(finger_manifest, out=tmp_path / "a", where={"label": "bona_fide"}, **options)
    assert run.detector.spec.taught.simulated_attacks == ("print", "replay")
    evidence = "never on a real attack on a finger"
    assert evidence in (run.path / "detector/NOTICES.txt").read_text()
    photo = finger_manifest.parent / "camera-1/s001/1-live.jpg"
    assert evidence in succeed("score", run.path, photo).err

    spec = padlab.train(finger_manifest, out=tmp_path / "b", **options).detector.spec
    assert (spec.taught.simulated_attacks, spec.caution) == ((), None)


def test_a_held_out_type_is_neither_real_nor_simulated(frame, tmp_path):
    run = padlab.train(frame, out=tmp_path, hold_out={"attack_type": "print"}, **FROZEN)
    taught = run.detector.spec.taught
    assert (list(taught.real_attacks), taught.simulated_attacks) == (["replay"], ("replay",))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--modality finger --model lbp", "To train on live fingers alone"),
        ("--model lbp", "drop --model"),
        ("--no-augment", "drop --no-augment"),
        ("--operating-point eer", "--operating-point"),
    ],
)
def test_what_cannot_work_without_attacks_is_refused(frame, tmp_path, options, said):
    live = write_rows(tmp_path / "live.csv", frame.filter(label="bona_fide").to_dicts())
    assert said in refusal(
        "run",
        live,
        "--out",
        tmp_path / "run",
        "--roi",
        "none",
        *options.split(),
        code="too_few_captures",
    )


def test_the_default_is_padlab_face_for_faces_and_dino_for_fingers():
    assert (RunSettings().model, RunSettings(modality="finger").model) == ("padlab-face", "dino")


def folds_by(frame, column):
    setup = set_up_run(RunSettings(roi="none", no_test=True), padlab.load_samples(frame))
    return (
        setup.samples.table.group_by(column).agg(pl.col("dev_fold").unique())["dev_fold"].to_list()
    )


def test_folds_leave_a_site_out_unless_that_would_part_a_person(frame):
    sited = frame.with_columns(site=pl.col("subject").cast(int) % 3)
    assert sorted(folds_by(sited, "site")) == [["0"], ["1"], ["2"]]
    assert all(len(folds) == 1 for folds in folds_by(frame, "subject"))  # all used both devices


def test_clips_terms_are_said_once_on_downloading(monkeypatch, capsys, tmp_path):
    from padlab.models.timm_backbone import weights_file

    cached = []
    monkeypatch.setattr(
        "huggingface_hub.try_to_load_from_cache", lambda *_, **__: next(iter(cached), None)
    )
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *a, **_: cached.append(a[1]) or a[1]
    )
    pin = PINS["timm/vit_base_patch16_clip_224.openai"]
    monkeypatch.setattr("padlab.support.hub.file_digest", lambda _: pin.sha256)
    files = [weights_file("vit_base_patch16_clip_quickgelu_224.openai").name for _ in range(2)]
    assert files == ["open_clip_model.safetensors"] * 2
    assert capsys.readouterr().err.count("any deployed use out of scope") == 1
