import io
from dataclasses import replace

import polars as pl
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pypdf import PdfReader

import padlab
from padlab.report import fonts
from padlab.report.html import write_page
from padlab.report.page import Figure, Page, QuestionAndAnswer, Section, TextTable, displayed
from padlab.report.pdf import SignOff, page_pdf
from padlab.report.plotting import new_axes

SIGN_OFF = SignOff("No certificate.", "footer")
MARKUP = '#panic("x") *a* $b$ <c> @d // e'
RARE = "\U00018b00"  # of the Khitan small script


def texts(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]


def figure(label="x"):
    plot, axes = new_axes()
    axes.set_xlabel(label)
    return Figure("plot", "A plot.", plot)


def test_users_text_is_never_markup():
    table = TextTable("t", MARKUP, ("a", "b"), [(MARKUP, "not met\n\x1b")])
    page = Page(
        MARKUP, [Section("More", [table])], answers=[QuestionAndAnswer("Why?", [("", MARKUP)])]
    )
    first, appendix = texts(page_pdf(replace(page, details=[("Client", "Åsa Ёж")]), SIGN_OFF))
    assert (first.count(MARKUP), appendix.count(MARKUP)) == (2, 2)
    assert "Åsa Ёж" in first
    assert "\\x1b" in appendix


def test_a_crowded_summary_is_still_one_page_with_a_place_to_sign():
    for count in (1, 14, 28):
        answers = [
            QuestionAndAnswer(
                "Why?", [("", "A sentence that runs over the whole line. " * 4)] * count
            )
        ]
        page = Page("T", [Section("More", ["text"])], answers=answers, opening=[figure()])
        first, *rest = texts(page_pdf(page, SIGN_OFF))
        assert "Signature" in first
        assert ("A plot." in first) == (count < 28)
        assert "Appendix" in rest[0]


def test_a_character_that_no_font_has_is_spelled_out_and_reported(capsys, monkeypatch, tmp_path):
    bundled = fonts._fonts(system=False)
    monkeypatch.setattr(fonts, "_fonts", lambda system: bundled)
    page = Page(f"a{RARE}b", [Section("More", [figure(f"c{RARE}d")])])
    first, appendix = texts(page_pdf(page, SIGN_OFF))
    assert "a[U+18B00]b" in first
    assert "Unicode number" in first
    assert "Warning [missing_font]" in capsys.readouterr().err
    write_page(page, tmp_path)
    assert "c[U+18B00]d" in appendix
    assert "c[U+18B00]d" in texts((tmp_path / "plots" / "plot.pdf").read_bytes())[0]


def test_another_script_takes_one_of_the_computers_fonts(monkeypatch, tmp_path):
    pen, font = TTGlyphPen(None), FontBuilder(1000, isTTF=True)
    pen.moveTo((0, 0)), pen.lineTo((0, 600)), pen.lineTo((600, 0)), pen.closePath()
    font.setupGlyphOrder([".notdef", "rare"])
    font.setupCharacterMap({ord(RARE): "rare"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "rare": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (600, 0), "rare": (600, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare"})
    font.setupOS2(), font.setupPost()
    font.save(tmp_path / "rare.ttf")
    installed = fonts.typst.Fonts(False, False, [str(fonts._BUNDLED), str(tmp_path)])
    monkeypatch.setattr(fonts, "_fonts", lambda system: installed)
    first, appendix = texts(page_pdf(Page(RARE, [Section("More", [figure(RARE)])]), SIGN_OFF))
    assert RARE in first
    assert RARE in appendix
    assert "Unicode number" not in first


def test_a_figure_stays_after_a_right_to_left_name():
    assert displayed("for فاتح, 86 more") == "for فاتح\N{LEFT-TO-RIGHT MARK}, 86 more"


def test_the_pairs_of_many_groups_take_a_bounded_number_of_rows(tmp_path):
    rows = [(f"site {n % 30}", n, "live", n % 7) for n in range(600)]
    table = pl.DataFrame(rows, ["site", "subject", "label", "score"], orient="row")
    audit = padlab.audit(table, threshold=1, by="site")
    assert "200 clearest of 435 comparisons" in audit.save(tmp_path / "audit").read_text()
