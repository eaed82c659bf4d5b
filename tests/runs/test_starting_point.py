"""Which runs start from padlab-face, and what such a run keeps of it."""

import json
from dataclasses import replace

import pytest
from helpers import SHARED, TINY, needs_shared, raises, read_rows, refusal, succeed, write_rows

import padlab
from padlab.cli.summary import print_run_summary
from padlab.ready import padlab_face as shipped
from padlab.runs.settings import RunSettings
from padlab.runs.starting_point import with_starting_point
from padlab.support.advice import codes


def of_sites(path, *sites, step=1):
    rows = [row for row in read_rows(SHARED / "sites.csv") if row["site"] in sites][::step]
    return write_rows(path, [row | {"source_root": SHARED} for row in rows])


@pytest.mark.parametrize(
    ("settings", "protocol", "reason"),
    [
        ({}, None, None),
        ({"hold_out": {"device": "b"}}, None, None),
        ({"no_test": True}, "1", None),
        ({}, "1", "published protocol"),
        ({"from_scratch": True}, None, "asked for"),
        ({"hold_out": {"Attack Type": "print"}}, None, "holds out an attack type"),
        ({"roi": "none"}, None, "its crops"),
        ({"size": 112}, None, "its crops"),
    ],
)
def test_the_default_model_and_the_note_that_says_why(manifest, settings, protocol, reason):
    samples = replace(padlab.load_samples(manifest), official_protocol=protocol)
    chosen, noted = with_starting_point(RunSettings(**settings), samples)
    assert chosen.model == ("clip" if reason else "padlab-face")
    assert (reason or "starts from padlab-face") in noted.notes[-1]
    if reason:
        with raises("conflicting_options", reason):
            with_starting_point(RunSettings(model="padlab-face", **settings), samples)


def test_a_study_cannot_start_from_it(manifest, tmp_path):
    (tmp_path / "study.toml").write_text("[models.padlab-face]\n")
    message = refusal(
        "study", tmp_path / "study.toml", manifest, "--out", tmp_path / "study", code="bad_study"
    )
    assert "clip" in message


@pytest.mark.parametrize(("held_out", "warns"), [((), False), (("--hold-out", "device=b"), True)])
def test_a_run_from_scratch_on_one_camera_opens_with_a_warning(manifest, tmp_path, held_out, warns):
    printed = succeed("run", manifest, "--out", tmp_path / "run", *held_out, *TINY).out
    warning = "its threshold will not carry to another camera"
    assert ("[one_camera]" in printed.partition("How good is it")[0]) == warns
    assert (warning in (tmp_path / "run/report.html").read_text()) == warns
    assert ("one_camera" in codes(padlab.Run.load(tmp_path / "run").audit.caveats)) == warns


@needs_shared
@pytest.mark.parametrize("sites", [("london",), ("london", "cam-a")])
def test_its_own_captures_are_refused_as_the_test(tmp_path, sites):
    manifest = of_sites(tmp_path / "m.csv", *sites, step=10)
    message = refusal(
        "run", manifest, "--hold-out", "site=london", "--out", tmp_path / "run", code="leak"
    )
    assert "--from-scratch" in message


@pytest.fixture(scope="module")
def adapted(padlab_face, tmp_path_factory):
    """Most of camera b's frames here are not in the shipped data, but their person is."""
    folder = tmp_path_factory.mktemp("adapted")
    rows = read_rows(SHARED / "faces" / "manifest.csv")[::50]
    manifest = write_rows(folder / "m.csv", [r | {"source_root": SHARED / "faces"} for r in rows])
    return padlab.train(manifest, out=folder / "run", hold_out={"device": "cam-e"})


def test_an_adapted_run_adds_to_the_shipped_data_and_keeps_its_threshold(adapted, padlab_face):
    spec, own = adapted.detector.spec, padlab_face.spec
    assert (spec.threshold.value, spec.limits) == (own.threshold.value, own.limits)
    assert spec.taught.bona_fide == own.taught.bona_fide + 6
    assert set(shipped.card().captures) < set(adapted.detector.fitted)
    assert "cam-b" not in adapted.samples.table["device"]
    assert json.loads((adapted.path / "audit.json").read_text())["threshold_source"] == "given"
    assert "starts from padlab-face" in (adapted.path / "report.html").read_text()
    for row in adapted.scores().to_dicts():
        result = adapted.detector.check(SHARED / "faces" / row["path"])
        assert (result.decision, result.score) == (row["decision"], row["score"])
    mask = SHARED / "field/masks-2/210.jpg"
    new, old = (own.for_choosing_threshold().check(mask) for own in (adapted.detector, padlab_face))
    assert new.score == old.score < 0.5


def test_an_adapted_run_stores_its_own_attack_scores_and_says_what_changed(adapted):
    own = adapted.scores("dev").filter(label="attack")["score"].drop_nulls().sort()
    assert list(*adapted.detector.spec.threshold.attack_scores.values()) == pytest.approx(list(own))
    changes = " ".join(adapted.changes)
    assert "attacks that are accepted go from" in changes and "Of the known attacks" in changes
    assert "What adapting gained and gave up" in (adapted.path / "report.html").read_text()


def test_the_terminal_gives_each_change_once(adapted, capsys):
    print_run_summary(adapted, adapted.path)
    said = " ".join(capsys.readouterr().out.split())
    assert {said.count(change) for change in adapted.changes} == {1}


def test_an_adapted_run_exports_in_fp32(adapted, tmp_path):
    exported = adapted.export(tmp_path / "fp32", precision="fp32")
    assert (exported.spec.precision, exported.spec.threshold.value) == ("fp32", 0.5)
    for row in adapted.scores().to_dicts():
        assert exported.check(SHARED / "faces" / row["path"]).decision == row["decision"]


def test_the_option_for_checked_labels_is_refused_from_scratch(manifest, tmp_path):
    message = refusal(
        "run", manifest, "--out", tmp_path / "run", "--labels-checked", *TINY, code="unused_option"
    )
    assert "--labels-checked" in message
