"""A run's opening, built from made-up score tables, so that nothing is trained."""

import numpy as np
import polars as pl
import pytest
from openings import assert_counts_are_below, opening_of
from warmth import write_warmth

import padlab
from padlab.auditing.deployed import audit_as_deployed
from padlab.ready import padlab_face
from padlab.report.audit_page import audit_page
from padlab.report.page import Section
from padlab.runs.opening import split_table, with_run_opening
from padlab.tables.columns import FOLD, with_optional_columns

NEW_CAMERA = "How good is it on a new camera?"


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return padlab.Detector.load(write_warmth(tmp_path_factory.mktemp("opening") / "detector")).spec


def run_page(spec, seed, test_sites, fold_of, train_sites="abc", by=()):
    """Return a page and its dev scores. `fold_of` gives a training row's fold."""
    rng, rows = np.random.default_rng(seed), []
    for split, sites, people in (("train", train_sites, 24), ("test", test_sites, 6)):
        for person in range(people if sites else 0):
            site = sites[person % len(sites)]
            for number in range(rng.integers(2, 7)):
                is_live = number % 2 == 0
                score = rng.beta(*((4, 2) if is_live else (2, 4))) if rng.random() > 0.1 else None
                rows.append(
                    {
                        "path": f"{len(rows)}.png",
                        "label": "bona_fide" if is_live else "attack",
                        "attack_type": None if is_live else ("print", "replay")[number // 3],
                        "subject": f"{split}-{person}",
                        "site": site,
                        "tone": ("dark", "light")[person % 2],
                        "split": split,
                        FOLD: str(fold_of(site, person)) if split == "train" else None,
                        "score": score,
                        "code": "too_dark" if score is None else None,
                    }
                )
    table = with_optional_columns(pl.DataFrame(rows).cast({"site": pl.String}))
    dev = table.filter(split="train").with_columns(split=pl.lit("dev"))
    test = table.filter(split="test") if test_sites else dev
    result = audit_as_deployed(spec, test, dev=dev, by=by)
    page = audit_page(result, "A run", sections=[Section("Split", [split_table(table)])])
    by_site = audit_as_deployed(spec, dev, by=["site"] if all(train_sites) else [])
    return with_run_opening(page, spec, table, result, by_site), dev, test


def by_site(site, _):
    return site


def by_person(_, person):
    return person % 5


def refused(spec, scores):
    live = scores.filter(label="bona_fide")
    accepted = live.filter(pl.col("score") >= spec.threshold.value).height
    return f"did not accept {live.height - accepted} of {live.height} live"


def answer_to(page, question):
    [lines] = [own.lines for own in page.answers if own.question == question]
    return " ".join(" ".join(line) for line in lines)


@pytest.mark.parametrize(
    ("seed", "test_sites", "fold_of", "train_sites", "leads", "says"),
    [
        (0, "ab", by_site, "abc", "dev", "Every test site was trained on"),
        (1, "ad", by_site, "abc", "dev", "Some test captures may come from a site that was"),
        (2, "", by_site, "abc", "dev", "never saw its site"),
        (3, "d", by_site, "abc", "test", "No test site was in this run's training"),
        (4, "d", by_person, "abc", "test", "No test site was in this run's training"),
        (5, "Ab", by_person, "abc", None, "Every test site was trained on"),
        (6, "", by_person, "abc", None, "No site was kept out of training"),
        (7, "d", by_person, ["a", None], None, "Some test captures may come from a site that was"),
        (8, [None], by_person, [None], None, "do not say which camera"),
    ],
)
def test_it_leads_with_the_best_evidence_for_a_new_camera_in_the_pages_own_counts(
    spec, seed, test_sites, fold_of, train_sites, leads, says
):
    page, dev, test = run_page(spec, seed, test_sites, fold_of, train_sites, ["tone"][: seed % 2])
    assert page.answers[0].question == NEW_CAMERA
    expected = refused(spec, dev if leads == "dev" else test) if leads else "Not measured"
    assert expected in answer_to(page, NEW_CAMERA)
    assert says in opening_of(page)
    assert_counts_are_below(page)


@pytest.mark.parametrize("is_moved", [False, True])
def test_the_threshold_is_called_padlab_faces_only_if_it_is(spec, is_moved):
    own = padlab_face.card().spec.threshold
    threshold = own.model_copy(update={"value": own.value - 0.1 * is_moved})
    adapted = spec.model_copy(update={"model": "padlab-face", "threshold": threshold})
    page, _, _ = run_page(adapted, 0, "ab", by_site)
    assert ("padlab-face's own" in answer_to(page, "What was trained?")) != is_moved
