"""On the warmth detector, whose answer to each change can be worked out by hand."""

import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import padlab as padlab_cli
from helpers import raises, refusal, succeed, write_rows
from openings import assert_counts_are_below, opening_of
from PIL import Image
from warmth import flat, png, write_warmth

import padlab
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.data.synthetic.media import as_float_image
from padlab.diagnosis.breaks import MEASURES, stress_rates
from padlab.diagnosis.stress_page import stress_page


@pytest.fixture
def data(tmp_path):
    rows = []
    for number in range(12):
        level, label = ((200, "live"), (110, "live"), (20, "print"))[number % 3]
        (tmp_path / f"{number}.png").write_bytes(png(np.full((48, 64, 3), level, np.uint8)))
        tone = "dark" if level == 110 else "light"
        rows.append({"path": f"{number}.png", "label": label, "subject": number, "tone": tone})
    return write_rows(tmp_path / "list.csv", rows)


def test_it_names_the_mildest_change_that_breaks_a_function_and_for_whom(data, tmp_path):
    sent = []

    def brightness(path):
        sent.append(Path(path))
        return float(np.mean(Image.open(path)))

    options = {"out": tmp_path / "out", "by": "tone", "conditions": ["dim light", "blur"]}
    with raises("missing_option", "threshold"):
        padlab.stress(brightness, data, **options)
    result = padlab.stress(brightness, data, threshold=58, **options)
    assert [str(own) for own in result.breaks] == [
        "With 50% brightness, live captures called attacks rise from 0 to 4 of 8 overall and from "
        "0 to 4 of 4 with the tone “dark”."
    ]
    assert not any(path.exists() for path in sent)
    assert {path.suffix for path in (tmp_path / "out").rglob("*.*")} <= {
        ".csv",
        ".html",
        ".svg",
        ".pdf",
    }
    unspoilt = padlab.audit(tmp_path / "out" / "scores.csv", where={"condition": "none"})
    assert (unspoilt.overall.bpcer.errors, unspoilt.overall.bpcer.total) == (0, 8)


def test_a_detector_gets_every_condition_and_the_same_pictures_each_time(data, tmp_path):
    detector = write_warmth(tmp_path / "detector")
    for number in range(12):
        (tmp_path / f"{number}.png").write_bytes(png(flat(-9 if number % 3 == 2 else 9)))
    said = succeed("stress", detector, data, "--out", tmp_path / "a").out
    assert "simulations" in said
    assert "Live captures declined: No change" in said
    scores = pl.read_csv(tmp_path / "a" / "scores.csv")
    assert scores["condition", "severity"].n_unique() == 1 + 9 * 3
    assert scores["score"].equals(padlab.stress(detector, data, out=tmp_path / "b").scores["score"])
    assert "--overwrite" in refusal(
        "stress", detector, data, "--out", tmp_path / "a", code="output_exists"
    )


@pytest.mark.parametrize("name", [name for name in CONDITIONS if name != "distance"])
def test_each_severity_changes_the_picture_more(name):
    rng = np.random.default_rng(0)
    picture = np.array(
        Image.fromarray(rng.integers(60, 120, (60, 60, 3), np.uint8)).resize((240, 240))
    )
    light = as_float_image(picture)
    spoilt = (CONDITIONS[name].spoil(light, n, 200, np.random.default_rng(1)) for n in (1, 2, 3))
    changes = [np.abs(own - light).mean() for own in spoilt]
    assert 0 < changes[0] < changes[1] < changes[2]


CHANGES = [("none", 0), *((name, n) for name in ("noise", "jpeg") for n in (1, 2, 3))]


def page_of(captures, decide, by=("tone",)):
    """Build a page from (subject, label, tone) captures, with the decisions that `decide` gives."""
    rows = [
        (*capture, *change, decide(number, *capture, *change))
        for number, capture in enumerate(captures)
        for change in CHANGES
    ]
    names = ["subject", "label", "tone", "condition", "severity", "decision"]
    scores = pl.DataFrame(rows, names, orient="row").with_columns(
        video=pl.lit(None, pl.String), code=pl.lit(None, pl.String)
    )
    return stress_page(scores, stress_rates(scores, len(CHANGES), by), "it"), scores


def test_a_large_rise_from_few_people_is_not_called_harmless():
    captures = [(f"p{n % 2}", "bona_fide", "dark") for n in range(6)]
    page, _ = page_of(captures, lambda n, *own: "attack" if own[-1] and n < 3 else "bona_fide", ())
    assert "may break with noise of 4 grey levels (from 0 to 3 of 6 overall)" in opening_of(page)


def test_a_group_that_breaks_later_or_less_than_another_is_named_too():
    tones = {"light": ("noise", 1), "dark": ("jpeg", 1), "medium": ("jpeg", 3)}
    captures = [(f"{tone}{n}", "bona_fide", tone) for tone in tones for n in range(6)]

    def decide(number, subject, label, tone, *change):
        is_wrong = change == tones[tone] and (tone == "light" or number % 2)
        return "attack" if is_wrong else "bona_fide"

    said = opening_of(page_of(captures, decide)[0])
    assert "from 0 to 6 of 6 with the tone “light”" in said
    assert "breaks with JPEG quality 50: they rise from 0 to 3 of 6 with the tone “dark”" in said
    assert "breaks with JPEG quality 10: they rise from 0 to 3 of 6 with the tone “medium”" in said


def test_a_group_that_fails_before_any_change_is_named():
    captures = [(f"p{n}", "bona_fide", "light" if n % 3 else "dark") for n in range(12)]
    page, _ = page_of(captures, lambda n, *_: "bona_fide" if n % 3 else "no_decision")
    assert "does not accept most live captures with the tone “dark”" in opening_of(page)


@pytest.mark.parametrize("seed", range(12))
def test_the_opening_has_only_the_pages_counts_and_names_every_group_that_breaks(seed):
    rng = np.random.default_rng(seed)
    tones, labels = ["dark", "light", "medium"], ["bona_fide", "attack"]
    people = rng.integers(0, rng.integers(3, 40), rng.integers(5, 90))
    captures = [(f"p{n}", str(rng.choice(labels)), tones[n % 3]) for n in people]
    harm = {(tone, *change): rng.random() ** 4 for tone in tones for change in CHANGES}

    def decide(_, subject, label, *where):
        return str(rng.choice([*labels, "no_decision"])) if rng.random() < harm[where] else label

    page, scores = page_of(captures, decide)
    assert_counts_are_below(page)
    lines = dict(page.answers[0].lines)
    for measure, (label, wrong) in MEASURES.items():
        for (tone,), rows in scores.filter(label=label).group_by("tone"):
            errors = (rows["decision"] == wrong).to_numpy().reshape(-1, len(CHANGES)).sum(axis=0)
            rises = 10 * (errors.max() - errors[0]) >= rows.height / len(CHANGES)
            assert (f"“{tone}”" in lines[f"{measure}:"]) == rises


def stress_function(data, body, *options):
    file = data.parent / "vendor.py"
    file.write_text(
        "import numpy as np\nfrom PIL import Image\n\ndef ask(path):\n"
        f"    level = float(np.mean(Image.open(path)))\n    {body}\n"
    )
    out = data.parent / "out"
    return padlab_cli(
        "stress", f"{file}:ask", data, "--condition", "dim_light", "--out", out, *options
    )


@pytest.mark.parametrize("fails", ["round(level) not in (200, 110, 20)", "True"])
def test_a_function_that_fails_is_not_said_to_hold(data, fails):
    ended = stress_function(data, f"return 1 / 0 if {fails} else level > 58", "--retries", "0")
    assert ended.code == 2
    assert f"on {48 if fails == 'True' else 36} of 48 pictures" in " ".join(ended.out.split())
    assert "No change that" not in ended.out + (data.parent / "out/report.html").read_text()


def test_a_function_that_lets_in_every_attack_is_not_said_to_hold(data):
    ended = stress_function(data, "return True")
    assert ended.code == 4
    assert "It lets in most attacks overall" in ended.out
    assert "Attacks let in: Not known" in ended.out


def test_a_call_that_never_returns_is_given_up_and_the_rest_are_not_sent(data, tmp_path):
    release = threading.Event()
    options = {"out": tmp_path / "out", "conditions": "blur", "timeout": 0.01}
    result = padlab.stress(lambda _: release.wait(), data, **options)
    release.set()
    assert result.failures == 48
    assert result.scores.filter(code="timeout").height == 10


@pytest.fixture
def no_plots(monkeypatch):
    """Skip the writing of the page, whose plots take most of a small test's time."""
    monkeypatch.setattr("padlab.report.html.write_page", lambda *_: None)


def level_of(path):
    return float(np.mean(Image.open(path)))


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (level_of, {"threshold": 100}),
        (lambda path: -level_of(path), {"threshold": -100, "higher_is": "attack"}),
        (lambda path: (level_of(path), level_of(path) > 30), {"threshold": 90}),
        (lambda path: (level_of(path), level_of(path) > 30), {}),
        (lambda path: level_of(path) if level_of(path) > 60 else "retry", {"threshold": 100}),
        (
            lambda path: level_of(path) if level_of(path) > 60 else {"score": 0, "code": "error"},
            {"threshold": 100},
        ),
    ],
)
def test_a_function_is_counted_as_an_audit_counts_it(no_plots, data, tmp_path, function, options):
    given = []

    def recorded(path):
        given.append(function(path))
        return given[-1]

    result = padlab.stress(recorded, data, out=tmp_path / "out", conditions="dim_light", **options)
    # The 12 unspoilt captures come first, and then the three severities of each.
    medium = iter(given[13::3])
    live = padlab.audit(padlab.score_with(lambda _: next(medium), data), **options).overall
    errors = dict(result.rates.filter(severity=2)["measure", "errors"].rows())
    assert errors == {
        "Live captures called attacks": live.bpcer.errors,
        "Attacks let in": live.apcer_pooled.errors,
        "Live captures declined": live.bpnrr.errors,
    }


def test_a_threshold_off_the_scale_is_refused_before_any_picture_is_spoilt(data, tmp_path):
    sent = []
    with raises("threshold_scale"):
        padlab.stress(lambda path: sent.append(path) or 0.7, data, out=tmp_path / "o", threshold=50)
    assert len(sent) == 12


def test_it_warns_of_the_captures_that_the_detector_was_fitted_on(
    no_plots, tiny_run, manifest, tmp_path
):
    result = padlab.stress(tiny_run, manifest, out=tmp_path / "out", conditions="dim_light")
    fitted = padlab.Run.load(tiny_run).samples.to_frame().filter(pl.col("split") != "test").height
    assert f" {fitted} of " in result.warnings[0] and result.warnings[0].code == "trained_on_test"
