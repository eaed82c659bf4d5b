"""Against bob.pad's results on published scores, and against the face paper's tables."""

import json

import pytest
from helpers import SHARED, needs_shared, succeed
from score_frames import as_json, counted, counts, stacked

import padlab

SCORES = SHARED / "scores"


def arguments(detector):
    dev = ("--dev", SCORES / f"{detector}-dev.csv", "--higher-is", "attack")
    return ("audit", SCORES / f"{detector}-test.csv", *dev)


@needs_shared
@pytest.mark.parametrize(("detector", "published"), [("auxiliary", 9.31), ("quality_linear", 26.9)])
@pytest.mark.parametrize(
    ("theirs", "ours"), [("eer", "eer"), ("bpcer20", "apcer=0.05"), ("bpcer10", "apcer=0.10")]
)
def test_every_count_is_bobs(detector, published, theirs, ours):
    expected = json.loads((SCORES / "bob-expected.json").read_text())[detector]
    found = as_json(*arguments(detector), "--operating-point", ours)
    test = found["overall"]
    assert found["threshold"] == expected[theirs]["threshold"]
    assert list(counts(test["bpcer"])) == expected[theirs]["test_bpcer"]
    assert {k: list(counts(r)) for k, r in test["apcer"].items()} == expected[theirs]["test_apcer"]
    assert test["eer"] == pytest.approx(expected["test_eer"], abs=0.0005)
    assert test["auc"] == pytest.approx(expected["test_auc"], abs=0.0005)
    assert found["dev"]["eer"] == pytest.approx(expected["dev_eer"], abs=0.0005)
    assert float(f"{100 * found['dev']['eer']:.3g}") == published


@needs_shared
def test_the_skin_tone_gap_is_shown_with_how_few_subjects_it_rests_on(tmp_path):
    succeed(*arguments("auxiliary"), "--by", "skin_tone", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "29.9% with the skin tone “dark brown”, against 2.02% with the skin tone “light" in page
    assert "from 7 subjects and 35 captures with no subject <small>few subjects" in page
    assert "skin tone is confounded with dataset" in page


@needs_shared
def test_frames_with_no_face_leave_the_denominators():
    test = as_json("audit", SCORES / "silent-face-on-faces.csv", "--threshold", "0.5")["overall"]
    assert (counts(test["apcer_pooled"]), counts(test["bpcer"])) == ((70, 499), (27, 498))
    assert test["apnrr"]["errors"] + test["bpnrr"]["errors"] == 3


@pytest.mark.parametrize(
    ("masks", "rejected", "paper", "gap"),
    [
        (56, (44, 28), {"AF": (0.60, 0.73, 0.66), "EA": (0.60, 0.47, 0.53)}, 0.13),
        (27, (23, 11), {"AF": (0.29, 0.38, 0.34), "EA": (0.29, 0.18, 0.24)}, 0.10),
    ],
)
def test_the_face_papers_seen_groups_share_their_masks(masks, rejected, paper, gap):
    table = stacked(
        counted("attack", masks, 9392),
        *(counted("bona_fide", n, 6000, ethnicity=g) for g, n in zip(paper, rejected, strict=True)),
    )
    found = padlab.audit(table, threshold=0.5, by=["ethnicity"]).to_dict()["groups"]["ethnicity"]
    for group, expected in paper.items():
        rates = found["values"][group]
        shares = (rates["apcer_max"], rates["bpcer"]["rate"], rates["acer"])
        assert [100 * share for share in shares] == pytest.approx(expected, abs=0.01)
        assert rates["shared_attacks"]
    assert 100 * found["gaps"]["acer"] == pytest.approx(gap, abs=0.01)
    assert "apcer" not in {c["metric"] for c in found["comparisons"]}


@pytest.mark.parametrize(
    ("rejected", "paper"), [(868, (0, 2.89, 1.45, 97.27)), (3131, (0, 10.44, 5.22, 90.15))]
)
def test_the_face_papers_zero_shot_figures(rejected, paper):
    table = stacked(counted("attack", 0, 1793), counted("bona_fide", rejected, 30000))
    rates = padlab.audit(table, threshold=0.5).to_dict()["overall"]
    shares = (rates["apcer_max"], rates["bpcer"]["rate"], rates["acer"], rates["accuracy"])
    assert [100 * share for share in shares] == pytest.approx(paper, abs=0.01)
