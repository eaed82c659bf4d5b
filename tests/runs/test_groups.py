import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import pytest
from cefa_tree import cefa_videos, write_cefa_tree
from helpers import picture, raises, read_rows, refusal, succeed
from PIL import Image
from skimage.exposure import adjust_gamma

import padlab
from padlab.data.datasets.known import read_known_set
from padlab.data.samples import DataSource
from padlab.runs.groups import choose_enhancement, find_groups, with_groups
from padlab.runs.settings import RunSettings
from padlab.runtime.imaging.enhance import Contrast, Enhancement
from padlab.support.advice import code_of, codes

LBP = ("--model", "lbp", "--size", "48", "--roi", "none")


def settings(**chosen):
    return RunSettings(data=DataSource(paths=(Path(),)), **chosen)


def zero_shot(frames=1):
    videos = cefa_videos(subjects=50, masks=50)
    names = [f"{video}/profile/{frame}.jpg" for video, _ in videos for frame in range(frames)]
    return read_known_set(Path("cefa"), names, "zero-shot")


def grouped(samples, **chosen):
    return with_groups(samples, find_groups(samples.table, settings(**chosen)), settings(**chosen))


def test_gamma_brightens_after_clahe_on_lightness():
    crop = picture(np.random.default_rng(0), False, 224) // 3
    lightness, *colour = cv2.split(cv2.cvtColor(crop, cv2.COLOR_RGB2LAB))
    equalised = cv2.merge([cv2.createCLAHE(2.5, (8, 8)).apply(lightness), *colour])
    plain = cv2.cvtColor(equalised, cv2.COLOR_LAB2RGB)
    enhanced = Enhancement(contrast=Contrast(clip_limit=2.5, gamma=1.3)).apply(crop, None)
    assert abs(enhanced.astype(int) - adjust_gamma(plain, 1 / 1.3)).max() <= 1
    assert enhanced.mean() > plain.mean() + 10
    assert plain.std() > crop.std()


def test_given_contrasts_add_to_the_papers():
    own = Contrast(clip_limit=3, gamma=1.1)
    chosen = settings(enhance="by-group", group_contrasts={"ea": own, "*": Contrast(gamma=1)})
    assert choose_enhancement(chosen, find_groups(zero_shot().table, chosen)) == Enhancement(
        contrast=Contrast(clip_limit=2, gamma=1),
        by_group={"AF": Contrast(clip_limit=2.5, gamma=1.3), "EA": own},
    )


def test_masks_are_processed_as_the_bona_fide_beside_them_are():
    samples = zero_shot(frames=3)
    table = grouped(samples, enhance="by-group").table
    masks = table.filter(pl.col("ethnicity").is_null())
    # CA is only tested, so a mask processed as CA in train would be known by that alone.
    assert Counter(masks.filter(split="train")["processed_as"]) == {"AF": 120, "EA": 120}
    assert masks["video", "processed_as"].unique().height == masks["video"].n_unique()
    people = table.drop_nulls("ethnicity")
    assert people["processed_as"].equals(people["ethnicity"])
    backwards = grouped(samples.changed(samples.table.reverse()), enhance="by-group").table
    assert backwards.reverse().equals(table)
    assert not grouped(samples, enhance="by-group", seed=1).table.equals(table)


def test_groups_that_only_the_bona_fide_have_are_allowed():
    samples = zero_shot()
    live = pl.when(pl.col("label") == "bona_fide").then("ethnicity")
    result = grouped(samples.changed(samples.table.with_columns(live)), enhance="by-group")
    assert result.table["processed_as"].null_count() == 0
    assert "shortcut" not in codes(result.notes)


def test_a_group_that_hints_at_the_class_is_noted():
    notes = grouped(zero_shot(), group_thresholds=True, group_column="session").notes
    assert any(code_of(note) == "shortcut" and "'session'" in note for note in notes)


def test_each_groups_dev_rows_must_support_the_operating_point():
    with raises("too_few_captures", "ethnicity AF: ") as caught:
        grouped(zero_shot(), group_thresholds=True, operating_point="bpcer=0.1")
    assert "at least 10 bona fide" in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("--enhance", "by-group"), "missing_column", "'ethnicity'"),
        (("--enhance", "by-group", "--group-column", "tone"), "missing_option", "AF"),
        (("--group-thresholds", "--group-column", "label"), "leak", "'label'"),
        (("--group-contrast", "dark=2,1"), "unused_option", "--enhance by-group"),
        (("--group-contrast", "*=2,1"), "unused_option", "--enhance clahe"),
        (
            ("--enhance", "by-group", "--group-column", "tone", "--group-contrast", "drak=2,1"),
            "unknown_name",
            "'drak'",
        ),
    ],
)
def test_unclear_group_options_are_refused(manifest, tmp_path, arguments, code, message):
    assert message in refusal(
        "run", manifest, "--out", tmp_path / "run", *LBP, *arguments, code=code
    )


@pytest.fixture(scope="module")
def grouped_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("grouped")
    arguments = ("--protocol", "zero-shot", "--enhance", "by-group", "--group-thresholds", *LBP)
    succeed("run", write_cefa_tree(root / "cefa"), "--out", root / "run", *arguments)
    return root


def test_the_enhancement_and_thresholds_travel_in_the_detector(grouped_run):
    spec = json.loads((grouped_run / "run/detector/detector.json").read_text())
    assert spec["enhancement"] == {
        "contrast": {"clip_limit": 2.0, "gamma": 1.05},
        "by_group": {"AF": {"clip_limit": 2.5, "gamma": 1.3}},
    }
    own = spec["threshold"]["by_group"]
    assert set(own) == {"AF", "EA"}
    assert "ethnicity CA, so the overall threshold" in (grouped_run / "run/report.html").read_text()
    detector = padlab.Detector.load(grouped_run / "run")
    for row in read_rows(grouped_run / "run/scores-test.csv"):
        result = detector.check(grouped_run / "cefa" / row["path"], group=row["processed_as"])
        assert result.threshold == own.get(row["processed_as"], spec["threshold"]["value"])
        assert result.score == pytest.approx(float(row["score"]))
        assert result.decision == row["decision"]


def test_the_audit_counts_the_decisions_made_at_each_groups_threshold(grouped_run):
    run = grouped_run / "run"
    spec = json.loads((run / "detector/detector.json").read_text())
    audit = json.loads((run / "audit.json").read_text())
    assert audit["group_thresholds"]["values"] == spec["threshold"]["by_group"]
    rows = read_rows(run / "scores-test.csv")
    errors = Counter(row["label"] for row in rows if row["decision"] != row["label"])
    assert audit["overall"]["bpcer"]["errors"] == errors["bona_fide"]
    assert audit["overall"]["apcer_pooled"]["errors"] == errors["attack"]


def test_the_detector_asks_for_the_group_and_uses_it(grouped_run, tmp_path):
    photo = tmp_path / "photo.png"
    Image.fromarray(picture(np.random.default_rng(1), False)).save(photo)
    detector = padlab.Detector.load(grouped_run / "run")
    for group in (None, "XX"):
        with raises("unknown_group", "AF, CA, EA"):
            detector.check(photo, group=group)
    assert "--group" in refusal("score", grouped_run / "run", photo, code="unknown_group")
    scores = {group: detector.check(photo, group=group).score for group in ("af", "CA", "EA")}
    assert scores["CA"] == scores["EA"] != scores["af"]
