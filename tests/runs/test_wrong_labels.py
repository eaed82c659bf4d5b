"""Attacks that are labelled live must not open a detector that is adapted from padlab-face."""

import numpy as np
import pytest
from helpers import SHARED, read_rows, succeed, write_rows

import padlab
from padlab.adapting.labels import with_limited_total
from padlab.graphs.heads import LinearHead, head_of
from padlab.ready import padlab_face as shipped
from padlab.runtime.folder import read_detector
from padlab.training.probe.adaptation import change_on

CLEAR, NARROW = "phones/print/017.jpg", "phones/replay/046.jpg"
"""padlab-face gives these attacks log odds of about -14 and -4.5."""
POINT = ("--operating-point", "bpcer=0.25")


@pytest.fixture(scope="module")
def run(padlab_face, tmp_path_factory):
    """Return a function that adapts on five live captures and some mislabelled attacks."""
    folder = tmp_path_factory.mktemp("mislabelled")
    phones = [row for row in read_rows(SHARED / "sites.csv") if row["site"] == "phones"]
    live = [row["path"] for row in phones if row["label"] == "bona_fide"][::10]

    def adapted(name, wrong, *options):
        rows = [
            {"path": path, "label": "live", "subject": f"s{number}", "source_root": SHARED}
            for number, path in enumerate([*live, *wrong])
        ]
        data, out = write_rows(folder / f"{name}.csv", rows), folder / name
        shared = ("--no-test", "--no-augment", "--cache", folder / "cache")
        return succeed("run", data, "--out", out, *shared, *options), padlab.Run.load(out)

    return adapted


@pytest.fixture(scope="module")
def slipped(run):
    return run("slipped", [CLEAR, NARROW], *POINT)


def head_in(run):
    return head_of(read_detector(run.path).classifier)


def test_a_clear_attack_trains_nothing_and_still_counts_in_dev(run, slipped):
    (_, without), (_, finished) = run("without", [NARROW]), slipped
    np.testing.assert_allclose(head_in(finished).weight, head_in(without).weight, atol=1e-5)
    assert finished.samples.table.filter(split="unused")["path"].to_list() == [CLEAR]
    assert finished.detector.fitted == without.detector.fitted
    assert (finished.audit.overall.bpcer.errors, finished.audit.overall.bpcer.total) == (2, 7)


def test_a_narrowly_rejected_capture_is_learnt_but_does_not_lower_the_threshold(
    slipped, padlab_face, tmp_path
):
    _, finished = slipped
    threshold = finished.detector.spec.threshold
    assert (threshold.value, threshold.attack_scores) == (0.5, {})
    assert finished.detector.check(SHARED / NARROW).score > padlab_face.check(SHARED / NARROW).score
    assert finished.export(tmp_path / "again").spec.threshold == threshold


def test_the_files_are_named_on_the_terminal_and_in_nothing_that_is_passed_on(slipped):
    printed, finished = slipped
    assert CLEAR in printed.err and NARROW in printed.err and "--labels-checked" in printed.err
    assert "called attacks go from 2 to 2 of 7" in " ".join(printed.out.split())
    assert "unmeasured" in printed.out
    assert "train nothing" in finished.audit.caveats[-1]
    assert "misses the target bpcer=0.25" in (finished.path / "report.html").read_text()
    for name in ("report.html", "audit.json", "detector/detector.json"):
        text = (finished.path / name).read_text()
        assert CLEAR not in text and NARROW not in text


def test_checked_labels_are_learnt_in_full(run, slipped):
    printed, checked = run("checked", [CLEAR, NARROW], "--labels-checked")
    assert "labelled live" not in printed.err
    assert set(checked.samples.table["split"]) == {"train"}
    for path in (CLEAR, NARROW):
        judges = [own.detector.for_choosing_threshold() for own in (checked, slipped[1])]
        scores = [own.check(SHARED / path).score for own in judges]
        assert scores[0] > scores[1]


def test_live_captures_alone_do_not_raise_the_scores_of_the_known_attacks(slipped):
    mean, deviation = change_on(shipped.head_statistics().attacks, head_in(slipped[1]))
    assert deviation > 0 and mean + 3 * deviation < 1e-3


def test_the_change_on_known_attacks_is_that_of_attacks_drawn_from_their_statistics():
    rng, statistics = np.random.default_rng(0), shipped.head_statistics()
    sums, start = statistics.attacks, statistics.head()
    centre = sums.first / sums.weight
    covariance = sums.second / sums.weight - np.outer(centre, centre)
    drawn = rng.multivariate_normal(centre, covariance, 2000, check_valid="ignore", method="eigh")
    head = LinearHead(start.weight * rng.uniform(0.5, 1.5, len(centre)).astype(np.float32), 1.0)
    change = head.logits(drawn) - start.logits(drawn)
    mean, deviation = change_on(sums, head)
    assert mean == pytest.approx(change.mean(), abs=0.1 * deviation)
    assert deviation == pytest.approx(change.std(), rel=0.1)


@pytest.mark.parametrize(("count", "total"), [(0, 0), (1, 0.08), (3, 0.1), (15, 0.1)])
def test_more_doubted_rows_do_not_weigh_more(count, total):
    doubted = np.arange(50) < count
    weights = with_limited_total(np.full(50, 0.08), doubted, 0.1)
    assert weights[doubted].sum() == pytest.approx(total)
    assert (weights[~doubted] == 0.08).all()
