import json
import shutil
from xml.etree import ElementTree

import polars as pl
import pytest
from helpers import read_rows, refusal, succeed
from score_frames import as_json, counted, random_scores, saved, stacked

from padlab.metrics.rates import percent_range
from padlab.report.latex import latex_text

MARKUP = "<img src=x>&[b]$\\frac{_}%$ 中文\x1b[31m"
FORMULA = "=1+1"
COLUMN = "../tone <b>"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The folder and the terminal's text, for groups whose names mean something to a program."""
    folder = tmp_path_factory.mktemp("report")
    for seed, name in enumerate(("test", "dev")):
        table = random_scores(seed, prefix=name, shift=1.5).with_columns(
            pl.col("tone").replace({"dark": MARKUP, "light": FORMULA}),
            video=pl.col("path").str.head(-6),
        )
        saved(table.rename({"tone": COLUMN}), folder / f"{name}.csv")
    options = ("--dev", folder / "dev.csv", "--by", COLUMN, "--out", folder / "out", "--tables")
    return folder / "out", succeed("audit", folder / "test.csv", *options).out


def test_the_page_works_offline_in_a_browser(report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    address, requests, complaints = (report[0] / "report.html").as_uri(), [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert (requests, complaints) == ([address], [])
        assert page.locator("dt").first.inner_text() == "How good is it?"
        assert MARKUP.replace("\x1b", "\\x1b") in page.locator("#answers").inner_text()
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 5
        assert min(widths) > 300
        for media, width in (("screen", 380), ("print", 670)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            cut_off = "tables => tables.filter(t => t.scrollWidth > t.clientWidth).length"
            assert media == "print" or page.locator(".table").evaluate_all(cut_off) == 0
            assert (
                min(page.evaluate("[...document.images].map(i => i.width / i.naturalWidth)")) > 0.65
            )


def test_names_stay_text_in_every_file_and_in_the_terminal(report):
    out, terminal = report
    assert "\x1b" not in terminal
    assert "<img src=x>&[b]" in terminal
    assert {path.name for path in out.parent.iterdir()} == {"out", "test.csv", "dev.csv"}
    labels = ElementTree.parse(out / "plots" / "forest-by-tone_-b.svg").getroot().itertext()
    assert MARKUP.replace("\x1b", "\\x1b").replace(" ", "") in "".join("".join(labels).split())
    cells = [c for path in out.glob("tables/*.csv") for r in read_rows(path) for c in r.values()]
    assert "'" + FORMULA in cells
    assert not any(cell.startswith("=") for cell in cells)
    latex = (out / "tables" / "bona-fide-by-tone_-b.tex").read_text()
    assert r"\textless{}img src=x\textgreater{}\&{[}b{]}\$\textbackslash{}frac\{\_\}\%\$" in latex
    assert latex_text("a\nb^~#") == r"a; b\textasciicircum{}\textasciitilde{}\#"


def test_the_table_of_numbers_repeats_audit_json(report):
    figures = json.loads((report[0] / "audit.json").read_text())["overall"]
    rows = read_rows(report[0] / "tables" / "all-figures.csv")
    overall = {(r["measure"], r["of"]): r for r in rows if (r["set"], r["by"]) == ("test", "")}
    assert float(overall["eer", ""]["rate"]) == figures["eer"]
    assert float(overall["apcer", "print"]["high"]) == figures["apcer"]["print"]["high"]
    assert int(overall["bpcer", ""]["errors"]) == figures["bpcer"]["errors"]


def test_a_report_is_replaced_only_when_asked_and_only_its_own_files(report, tmp_path):
    out = shutil.copytree(report[0], tmp_path / "out")
    mine = saved(counted("bona_fide", 1, 5), out / "tables" / "mine.csv")
    scores = shutil.copy(mine, out / "scores.csv")
    options = ("--threshold", "0.5", "--out", out)
    assert "--overwrite" in refusal("audit", scores, *options, code="output_exists")
    assert "mine.csv" in refusal("audit", mine, *options, "--overwrite", code="bad_output")
    assert "scores.csv is a file" in refusal(
        "audit", scores, "--out", scores, "--overwrite", code="bad_output"
    )
    found = as_json("audit", scores, *options, "--overwrite")
    assert found == json.loads((out / "audit.json").read_text())
    assert {path.name for path in out.glob("plots/*")} == {
        f"{name}.{form}" for name in ("summary", "scores") for form in ("svg", "pdf")
    }
    assert mine.read_text() == scores.read_text()


def test_a_failed_report_leaves_nothing(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("padlab.report.html.as_svg", full_disk)
    scores = saved(random_scores(), tmp_path / "scores.csv")
    assert "No space" in refusal("audit", scores, "--out", tmp_path / "out", code="system")
    assert list(tmp_path.iterdir()) == [scores]
    earlier = tmp_path / "audit.json"
    earlier.write_text("{}")
    assert "No space" in refusal("audit", scores, "--out", tmp_path, "--overwrite", code="system")
    assert (set(tmp_path.iterdir()), earlier.read_text()) == ({scores, earlier}, "{}")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (counted("attack", 1, 3, g="a"), "It was tested on no live captures"),
        (
            counted("bona_fide", 0, 0, silent=3, g="a"),
            "It called none of them an attack, and gave no decision on 3.",
        ),
        (stacked(counted("bona_fide", 0, 1, g="a"), counted("attack", 1, 1)), "shared attacks"),
    ],
)
def test_thin_tables_still_give_a_report(tmp_path, table, words):
    scores = saved(table, tmp_path / "scores.csv")
    succeed("audit", scores, "--threshold", "0.5", "--by", "g", "--out", tmp_path / "out")
    assert words in (tmp_path / "out" / "report.html").read_text()


def test_a_comparison_overlays_the_curves_of_those_that_have_one(tmp_path):
    words = pl.when(pl.col("score") > 0).then(pl.lit("pass")).otherwise(pl.lit("fail"))
    tables = {
        "first": random_scores(0),
        "_second": random_scores(1, shift=2),
        "vendor": random_scores(2).select("path", "label", decision=words),
    }
    paths = [saved(table, tmp_path / f"{name}.csv") for name, table in tables.items()]
    out = tmp_path / "out"
    assert "McNemar" in succeed("compare", *paths, "--by", "tone", "--out", out, "--tables").out
    for plot in ("det", "roc"):
        texts = {
            text.strip()
            for text in ElementTree.parse(out / f"plots/{plot}.svg").getroot().itertext()
        }
        assert texts & set(tables) == {"first", "_second"}
    assert [n.strip() for n in read_rows(out / "tables" / "rates.csv")[0]] == ["Measure", *tables]
    assert len(json.loads((out / "comparison.json").read_text())["mcnemar"]) == 3


def test_both_ends_of_an_interval_have_the_same_decimals():
    assert percent_range(0.7614, 0.9077) == "76.14% to 90.77%"
    assert percent_range(0.0003, 0.1234) == "0.03% to 12.34%"
    assert percent_range(0.1234, 0.5) == "12.3% to 50.0%"
    assert percent_range(0, 0.3085001) == "0% to 30.9%"
