"""On the warmth detector, whose every score can be worked out by hand."""

import base64
import html
import io
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from chromium import CHROMIUM, needs_chromium
from clips import encode
from faces_in_view import LARGE, SMALL, FixedFinder, two_faces
from helpers import SHARED, needs_shared, read_rows, refusal, succeed, write_rows
from openings import assert_counts_are_below, opening_of
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from warmth import flat, png, score_of, write_warmth

import padlab
from padlab.diagnosis import counts
from padlab.diagnosis.mistakes import with_kinds
from padlab.report.page import Page, Section

HOSTILE = '</option><script>alert(1)</script>"{{ 7*7 }}'
CAPTURES = {  # name: warmth, label, tone
    "right-live": (30, "bona_fide", "dark"),
    "right-attack": (-30, "attack", "dark"),
    "accepted-2": (5, "attack", "dark"),
    "accepted-1": (40, "attack", HOSTILE),
    "rejected-2": (-20, "bona_fide", "dark"),
    "rejected-3": (-2, "bona_fide", HOSTILE),
    "rejected-1": (-40, "bona_fide", "dark"),
    "<i>damaged": (None, "bona_fide", ""),
}


@pytest.fixture
def detector(tmp_path):
    return write_warmth(tmp_path / "detector")


@pytest.fixture
def data(tmp_path):
    for name, (warmth, _, _) in CAPTURES.items():
        (tmp_path / f"{name}.png").write_bytes(b"x" if warmth is None else png(flat(warmth)))
    rows = [
        {"path": f"{n}.png", "label": label, "tone": t} for n, (_, label, t) in CAPTURES.items()
    ]
    return write_rows(tmp_path / "manifest.csv", rows)


def names(page):
    found = re.findall("<h3>(.*?)</h3>", page.read_text())
    return [html.unescape(name).removesuffix(".png") for name in found]


def pictures(page, caption):
    found = re.findall(f'base64,([^"]*)" alt="{caption}"', page.read_text())
    return [np.array(Image.open(io.BytesIO(base64.b64decode(each))), float) for each in found]


def explain_one(detector, tmp_path, name, content, label):
    (tmp_path / name).write_bytes(content)
    data = write_rows(tmp_path / "one.csv", [{"path": name, "label": label}])
    return padlab.explain(detector, data, out=tmp_path / "page.html").path


def test_the_page_is_private_and_lists_mistakes_worst_first(detector, data, tmp_path):
    page = tmp_path / "page.html"
    page.touch(0o644)
    printed = succeed("explain", detector, data, "--out", page, "--overwrite").out
    assert "not accept 4 of 5 live captures. It called 3 of them attacks" in printed
    assert "It let in 2 of 3 attacks." in printed
    assert page.stat().st_mode & 0o777 == 0o600
    assert names(page) == [*sorted(n for n in CAPTURES if n[-1].isdigit()), "<i>damaged"]
    for words in ("2 of 3", "3 of 5", "1 of 5", f"Score {score_of(40):.4f}", "<b>unreadable"):
        assert words in page.read_text()
    assert "This page shows" not in page.read_text()
    np.testing.assert_allclose(pictures(page, "Crop")[0], flat(40, 16, 16), atol=2)


def test_under_the_cap_each_kind_and_group_keeps_its_worst(detector, data, tmp_path):
    result = padlab.explain(detector, data, out=tmp_path / "page.html", limit=5)
    assert names(result.path)[2:] == ["rejected-1", "rejected-3", "<i>damaged"]
    assert "This page shows 5 of the 6" in result.path.read_text()
    result = padlab.explain(detector, data, out=tmp_path / "three.html", limit=3)
    assert names(result.path) == ["accepted-1", "rejected-1", "<i>damaged"]


def test_unlabelled_captures_nearest_the_threshold_come_first(detector, tmp_path):
    (tmp_path / "new").mkdir()
    for warmth in (40, -3, 12, -25):
        (tmp_path / "new" / f"{warmth}.png").write_bytes(png(flat(warmth)))
    page = padlab.explain(detector, tmp_path / "new", out=tmp_path / "page.html", limit=3).path
    assert [name.rpartition("/")[2] for name in names(page)] == ["-3", "12", "-25"]


def test_each_case_says_how_the_persons_other_captures_fared(detector, data, tmp_path):
    rows = [row | {"subject": row["tone"][:1]} for row in read_rows(data)]
    page = padlab.explain(detector, write_rows(data, rows), out=tmp_path / "page.html").path
    said = html.unescape(page.read_text())
    others = "Of this subject's 2 other live captures, the detector accepted 1 and rejected 1."
    assert f"a brightness of 121 of 255. {others}" in said
    assert "This subject has no other attack." in said


def test_a_caption_keeps_undecided_captures_apart_and_gives_the_attack_type(
    detector, data, tmp_path
):
    rows = [
        row | {"subject": "a", "attack_type": "paper_mask" * (row["label"] == "attack")}
        for row in read_rows(data)
    ]
    result = padlab.explain(detector, write_rows(data, rows), out=tmp_path / "a.html", by="tone")
    said = html.unescape(result.path.read_text())
    assert "live captures, the detector accepted 1, rejected 2 and gave no decision on 1." in said
    assert said.count("labelled attack (paper mask) · tone") == 2
    assert "ordinary" not in said
    assert_counts_are_below(result.summary)


@pytest.mark.parametrize("seed", range(30))
def test_each_count_of_the_opening_is_in_the_tables(seed):
    rng = np.random.default_rng(seed)

    def drawn(*values):
        return [
            values[n] for n in rng.choice(len(values), 150, p=rng.dirichlet([0.4] * len(values)))
        ]

    columns = {
        "label": drawn("bona_fide", "attack", None),
        "decision": drawn("bona_fide", "attack", "no_decision"),
        "code": drawn("too_dark", "no_face", "too_bright"),
        "attack_type": drawn("print", "replay", None),
    }
    scores = with_kinds(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
    tables = Section("", [counts.overall_table(scores), counts.reasons_table(scores)])
    page = Page("", [tables], answers=counts.explain_answers(scores))
    assert_counts_are_below(page)
    pairs = list(zip(columns["label"], columns["decision"], strict=True))
    if attacks := columns["label"].count("attack") - pairs.count(("attack", "no_decision")):
        assert f"let in {pairs.count(('attack', 'bona_fide'))} of {attacks} " in opening_of(page)


def test_the_crop_is_of_the_face_and_the_frame_that_decided(detector, tmp_path):
    loaded = padlab.Detector.load(detector)
    loaded.locator.finder = FixedFinder(LARGE._replace(width=40), SMALL)
    clip = encode([two_faces(30, warmth) for warmth in (-90, 20, -50)], options={"crf": "1"})
    page = explain_one(loaded, tmp_path, "a.mp4", clip, "bona_fide")
    assert names(page) == ["a.mp4, frame 2"]
    np.testing.assert_allclose(pictures(page, "Crop")[0].mean(axis=(0, 1)), (78, 128, 178), atol=6)


def test_a_capture_with_no_face_shows_itself_and_no_crop(detector, tmp_path):
    loaded = padlab.Detector.load(detector)
    loaded.locator.finder = FixedFinder()
    page = explain_one(loaded, tmp_path, "a.png", png(flat(0) * 0), "bona_fide")
    assert [len(pictures(page, caption)) for caption in ("Capture", "Crop")] == [1, 0]
    assert "no_face" in page.read_text()


def test_each_group_is_judged_at_its_own_threshold(data, tmp_path):
    grouped = write_warmth(tmp_path / "grouped", by_group={"dark": 0.99})
    result = padlab.explain(grouped, data, out=tmp_path / "page.html", where="tone=dark")
    assert names(result.path) == ["rejected-1", "rejected-2", "right-live"]


def test_no_mistakes_give_a_page_that_says_so(detector, tmp_path):
    page = explain_one(detector, tmp_path, "a.png", png(flat(9)), "bona_fide")
    assert "judged every capture correctly" in page.read_text() and not names(page)


def test_mistakes_in_the_command_are_refused(detector, data, tmp_path):
    (tmp_path / "taken.html").write_text("mine")
    for inputs, out, options, code, fact in (
        (data, "taken.html", (), "output_exists", "--overwrite"),
        (data, "manifest.csv", ("--overwrite",), "bad_output", ".html"),
        (data, "page.html", ("--by", "age"), "missing_column", "'age'"),
    ):
        assert fact in refusal(
            "explain", detector, inputs, "--out", tmp_path / out, *options, code=code
        )
    assert (tmp_path / "taken.html").read_text() == "mine"
    assert not (tmp_path / "page.html").exists()


@needs_shared
def test_an_imported_model_needs_no_torch_and_gets_a_crop_for_each_view(tmp_path):
    data = write_rows(tmp_path / "a.csv", [{"path": SHARED / "london/001.jpg", "label": "attack"}])
    code = "import sys; sys.modules['torch'] = None; from padlab.cli.app import main; main()"
    arguments = ["explain", "silent-face", data, "--out", tmp_path / "page.html"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
    assert [each.shape for each in pictures(tmp_path / "page.html", "Crop [12]")] == [
        (80, 80, 3)
    ] * 2


@needs_chromium
def test_in_chromium_it_filters_loads_nothing_and_keeps_text_as_text(detector, data, tmp_path):
    address = padlab.explain(detector, data, out=tmp_path / "page.html").path.as_uri()
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        for event in ("request", "dialog", "pageerror", "console"):
            page.on(event, lambda happened: events.append(happened))
        page.set_viewport_size({"width": 360, "height": 640})
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        for value, shown in (
            (HOSTILE, ["accepted-1.png", "rejected-3.png"]),
            ("(none)", ["<i>damaged.png"]),
        ):
            page.get_by_label("tone").select_option(label=value)
            expect(page.locator("h3:visible")).to_have_text(shown)
        expect(page.locator("h2:visible")).to_have_text(["No decision"])
        page.get_by_label("tone").select_option(label="All")
        page.get_by_alt_text("Capture").first.click()
        assert page.locator("dialog img").bounding_box()["width"] > 300
        page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_be_hidden()
        assert [event.url for event in events] == [address]
