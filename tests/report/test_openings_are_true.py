"""Every count in the opening of an audit, a search or a comparison is in that page's tables."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest
from openings import assert_counts_are_below, counts_in, missing_counts, opening_of

import padlab
from padlab import Candidate
from padlab.report import opening_figures, plots
from padlab.report.audit_page import audit_page
from padlab.report.comparison_page import comparison_page
from padlab.report.requirement_text import MEASURES


def test_a_count_is_found_only_as_the_same_pair():
    said = "It let in 3 of 1,200 (0.25%) on “cam 7”, from 45 people, at most 5%."
    assert counts_in(said) == {(3, 1200), (45,)}
    assert not missing_counts(said, "0.25% (3/1200) | 45 subjects")
    assert missing_counts(said, "(3/45) | (4/1200)") == [(3, 1200)]


def scores(seed):
    """A table whose size, attack types, non-responses, levels and weak spot all vary by seed."""
    rng, rows = np.random.default_rng(seed), []
    kinds = [None, *rng.choice(["print", "replay", "mask"], rng.integers(1, 4), replace=False)]
    silent, level = rng.choice([0, 0.1]), ("none", "video", "transaction")[seed % 3]
    for person in range(rng.choice([4, 30, 50])):
        tone, glasses = rng.choice(["dark", "medium", "light", ""]), rng.choice(["yes", "no"])
        for kind, visit, attempt in product(kinds, range(rng.integers(1, 3)), (1, 2)):
            is_weak = kind is None and glasses == "yes" and seed % 4 > 0
            is_silent = rng.random() < (0.7 if is_weak and seed % 2 else silent)
            score = rng.normal(-1.5 if kind else 0 if is_weak else 2)
            rows.append(
                {
                    "path": f"{len(rows)}.png",
                    "label": kind or "live",
                    "subject": f"p{person}",
                    "tone": tone,
                    "glasses": glasses,
                    "instrument": kind and f"{kind}-{'abc'[person % 3]}",
                    "score": None if is_silent else score,
                    "code": rng.choice(["too_dark", "too_dark", "no_score"]) if is_silent else None,
                }
                | ({level: f"{person}-{kind}-{visit}"} if level != "none" else {})
                | ({"attempt": attempt} if level == "transaction" else {})
            )
    return pl.DataFrame(rows, infer_schema_length=None)


def options(seed):
    limits = (
        [],
        ["bpcer=0.3", "apcer=0.3"],
        ["apcer=0.6", "apcer.mask=0.1", "bpnrr=0.2", "apnrr=0.3"],
        ["bpcer=0.7"],
        [],
    )
    return {
        "by": ["tone", "auto"] if seed % 4 else ["tone", "glasses"],
        "require": limits[seed % 5],
    }


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    """Drawing takes most of a page's time. A forest plot is replaced by what it would show."""
    for name in ("det_plot", "roc_plot", "histogram"):
        monkeypatch.setattr(plots, name, lambda *_: None)
    for module in (plots, opening_figures):
        monkeypatch.setattr(module, "forest_plot", list)


@pytest.mark.parametrize("seed", range(15))
def test_an_audits_opening_has_only_its_own_figures(seed):
    audit = padlab.audit(scores(seed), threshold=0, **options(seed))
    page = audit_page(audit, "")
    assert_counts_are_below(page)
    refused = audit.judged.overall.not_accepted
    assert (refused.errors, refused.total) in counts_in(page.answers[0].lines[0][1])
    if audit.verdict == "not_met":
        assert "To settle" not in opening_of(page)
    table, figure = page.opening
    for limit in audit.required:
        judged = [own.rate for own in audit.requirements if own.requirement.metric == limit.metric]
        counts = counts_in(" | ".join(row[1] for row in table.rows if _is_of(row[0], limit.metric)))
        assert counts <= {(rate.errors, rate.total) for rate in judged}
        (panel,) = (own for own in figure.plot if _is_of(own.measure, limit.metric))
        assert all(rates[""] in judged for rates in panel.rows.values())


def _is_of(label, metric):
    return re.match(MEASURES[metric].format(r"\w+"), label)


@pytest.mark.parametrize("seed", range(6))
def test_a_comparisons_opening_has_only_its_own_figures(seed):
    ours, rng = scores(seed), np.random.default_rng(seed)
    theirs = ours.with_columns(pl.col("score") + rng.normal(seed % 3 - 1, 1, ours.height))
    theirs = theirs.with_columns(pl.when(pl.row_index() % 7 >= seed % 2).then("score"))
    both = [Candidate("ours", ours, threshold=0), Candidate("theirs", theirs, threshold=0)]
    page = comparison_page(padlab.compare(both, **options(seed)), None)
    assert page.answers[0].question == "Which is better?"
    assert_counts_are_below(page)
