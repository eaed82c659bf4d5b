import contextlib
import math

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from helpers import raises, read_rows, warned
from hypothesis import given
from hypothesis import strategies as st
from table_forms import FORMS, text

from padlab.data.sources import load_samples
from padlab.support.errors import PadlabError
from padlab.tables.columns import ROW
from padlab.tables.labels import LabelWords, parse_labels
from padlab.tables.read import read_table
from padlab.tables.values import parse_numbers
from padlab.tables.write import write_table

ROWS = [
    ["path", "label", "attack_type", "subject", "skin_tone", "score"],
    ["a/José 1.jpg", "bona_fide", "", "007", "très foncé", "0.12345678901234"],
    ["a/2, b.jpg", "attack", "print", "7", "NA", "1e-05"],
    ["b/3.jpg", "attack", "print", "008", "NA", ""],
    ["b/4.jpg", "bona_fide", "", "009", "très foncé", "nan"],
    ["b/5.jpg", "attack", "print", "009", "NA", "-3"],
]


def table_of(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, expect=["score"], **options)


def scores_of(tmp_path, *cells):
    table = table_of(tmp_path, "id;score\n" + "".join(f"x;{cell}\n" for cell in cells))
    return parse_numbers(table, "score").to_list()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_table(form, tmp_path):
    path = FORMS[form](ROWS, tmp_path)
    rows = (
        load_samples(path, matching_names="different-people")
        .table.select(ROWS[0][:-1])
        .fill_null("")
        .rows()
    )
    assert rows == [tuple(row[:-1]) for row in ROWS[1:]]
    scores = parse_numbers(read_table(path, expect=["score"]), "score").to_list()
    assert scores == pytest.approx([0.12345678901234, 1e-5, math.nan, math.nan, -3], 0, 0, True)


@pytest.mark.parametrize(
    ("encoding", "value"),
    [("utf-8", "深色の肌"), ("utf-16", "داكن"), ("cp1251", "тёмная кожа"), ("cp1252", "São João")],
)
def test_other_scripts_survive(tmp_path, encoding, value):
    content = ("tone,score\n" + f"{value},1\n" * 5).encode(encoding)
    assert table_of(tmp_path, content).frame["tone"][0] == value


def test_a_header_that_looks_like_a_file_name_is_still_the_header(tmp_path):
    assert table_of(tmp_path, "image.id,score\na,1\n").frame["image.id", "score"].rows() == [
        ("a", "1")
    ]


def test_an_accent_far_down_a_file_is_read(tmp_path):
    content = "tone,score\n" + "dark,0.5\n" * 100_000 + "foncé,1\n"
    assert table_of(tmp_path, content).frame["tone"][-1] == "foncé"


def test_a_quote_inside_a_cell_is_text(tmp_path):
    table = table_of(tmp_path, 'device,score\n7" tablet,1\nphone,2\n10" tablet,3\n')
    assert table.frame["device"].to_list() == ['7" tablet', "phone", '10" tablet']


def test_messages_count_rows_as_an_editor_does(tmp_path):
    table = table_of(tmp_path, "Title\n\nid,score\na,1\n\nb,n/a\n")
    with raises("bad_value", "row 6: score 'n/a'"):
        parse_numbers(table, "score")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,5", "1,234"], [0.5, 1.234]),
        (["0,5", "0.25"], [0.5, 0.25]),
        (["1.234,5", "0,5"], [1234.5, 0.5]),
        (["1,234.5", "0.5"], [1234.5, 0.5]),
        (["\N{MINUS SIGN}1,5E-02"], [-0.015]),
    ],
)
def test_decimal_marks(tmp_path, cells, numbers):
    assert scores_of(tmp_path, *cells) == numbers


@pytest.mark.parametrize("cells", [["1,234", "987"], ["1,234", "0.5"], ["1.234", "0,5"]])
def test_a_mark_that_could_split_thousands_is_not_guessed(tmp_path, cells):
    with raises("ambiguous_number", "row 2: "):
        scores_of(tmp_path, *cells)


@pytest.mark.parametrize("cell", ["NA", "inf", "95%", "#DIV/0!", "1,2,3"])
def test_any_other_score_is_an_error(tmp_path, cell):
    with raises("bad_value", "row 3: "):
        scores_of(tmp_path, "1", cell)


@pytest.mark.parametrize(
    ("content", "code", "fact"),
    [
        ("", "no_rows", "header"),
        ("id,score\na,0,5\n", "malformed_row", "row 2: '5'"),
        ("id,score\na,1\nb,1,,,,,,,x\n", "malformed_row", "row 3: there are more cells"),
        (
            'id,score\na,1\n"b,2\nc,3\n',
            "malformed_row",
            "row 3: there are more cells than the header has, or a quote",
        ),
        ("score,Score\n1,2\n", "ambiguous_column", "'score'"),
    ],
)
def test_a_broken_table_names_its_fault(tmp_path, content, code, fact):
    with raises(code, fact):
        table_of(tmp_path, content)


def test_a_mapped_column_wins_and_a_mistyped_one_is_refused(tmp_path):
    content = "Live Prob,score\n0.9,5\n"
    table = table_of(tmp_path, content, columns={"score": "live prob"})
    assert table.frame["score", "original_score"].row(0) == ("0.9", "5")
    with raises("missing_column", "'live'"):
        table_of(tmp_path, content, columns={"score": "live"})


def test_excel_numbers_keep_their_shown_zeros_and_two_tables_are_not_guessed(tmp_path):
    for sheets in (1, 2):
        with xlsxwriter.Workbook(tmp_path / f"{sheets}.xlsx") as book:
            for sheet in [book.add_worksheet() for _ in range(sheets)]:
                sheet.write_row(0, 0, ["subject", "score"])
                sheet.write(1, 0, 7, book.add_format({"num_format": "000"}))
    assert read_table(tmp_path / "1.xlsx", expect=["score"]).frame["subject"][0] == "007"
    with raises("ambiguous_column", "Sheet1, Sheet2"):
        read_table(tmp_path / "2.xlsx", expect=["score"])


def test_a_pandas_frame_reads_like_a_file():
    frame = pd.DataFrame({"Label": [1, 0], "subject": [7, None], "score": [0.1, math.nan]})
    table = parse_labels(read_table(frame, expect=["score"]), LabelWords(["1"]))
    rows = table.frame["label", "subject", "score"].rows()
    assert rows == [("bona_fide", "7", 0.1), ("attack", None, None)]


def test_a_typo_is_not_taken_for_the_attack_label(tmp_path):
    with raises("unknown_label"):
        parse_labels(table_of(tmp_path, "label,score\nok,1\nbad,0\noj,1\n"), LabelWords(["ok"]))


@given(st.lists(st.text("=+-@'\",;1aé\n ").map(str.strip).filter(bool), min_size=1, max_size=5))
def test_written_cells_are_no_formulas_and_read_back_unchanged(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(pl.DataFrame({"=group": cells, "score": -0.1}), path)
    for row in read_rows(path):
        cell = row["'=group"]
        assert cell[0] not in "=+-@" or math.isfinite(float(cell))
        assert row["score"] == "-0.1"
    assert read_table(path, expect=["score"]).frame["=group"].to_list() == cells


@given(
    st.sampled_from(["csv", "xlsx", "parquet"]),
    st.lists(
        st.tuples(st.integers(0, 250), st.binary(max_size=4) | st.sampled_from([b'"', b"\n"]))
    ),
)
def test_a_mangled_manifest_is_read_or_refused_cleanly(tmp_path_factory, suffix, edits):
    content = text(ROWS).encode()
    for position, inserted in edits:
        content = content[:position] + inserted + content[position + 1 :]
    path = tmp_path_factory.getbasetemp() / f"mangled.{suffix}"
    path.write_bytes(content)
    with contextlib.suppress(PadlabError):
        table = load_samples(path).table
        assert set(table["label"]) <= {"bona_fide", "attack"}
        assert table[ROW].is_sorted()


def test_an_accent_in_the_last_of_many_rows_is_noticed(tmp_path):
    file, text = tmp_path / "late.csv", "path,subject\n" + "a.jpg,Anna\n" * 30_000 + "b.jpg,Åsa\n"

    def last_name(saved_as, **options):
        file.write_bytes(text.encode(saved_as))
        return read_table(file, expect=["path"], **options).frame["subject"][-1]

    assert last_name("utf-8") == last_name("cp1252", encoding="cp1252") == "Åsa"
    assert "encoding" in warned(read_table(file, expect=["path"]).notes, "guessed_encoding")
