"""Names are printed as they are spelt, and only control characters are spelt out."""

import polars as pl
import pytest
from helpers import warned

import padlab
from padlab.report.latex import latex_text
from padlab.support.progress import printable
from padlab.tables.read import read_table

NAMES = ("Saint\xa0Denis", "山田\u3000太郎", "می\u200cرود", "क्\u200dष")


def test_a_report_keeps_spaces_and_joiners(tmp_path):
    rows = [(name, label, score) for name in NAMES for label, score in (("live", 1), ("spoof", 0))]
    table = pl.DataFrame(rows, ["site", "label", "score"], orient="row")
    page = padlab.audit(table, threshold=0.5, by="site").save(tmp_path / "audit").read_text()
    assert [name for name in NAMES if name not in page] == []
    assert latex_text(NAMES[0]) == "Saint~Denis"


def test_what_could_drive_a_terminal_or_reorder_a_line_is_still_spelt_out():
    assert printable("a\x1b[2Jb\u202ec") == r"a\x1b[2Jb\u202ec"


@pytest.mark.parametrize("encoding", ["utf-32", "utf-32-le", "UTF-32BE"])
def test_a_stated_utf_32_is_honoured(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("site,score\n山田,1\n".encode(encoding))
    table = read_table(tmp_path / "a.csv", expect=("score",), encoding=encoding)
    assert table.frame["site"].to_list() == ["山田"]


def test_a_name_with_and_without_a_joiner_is_one_group():
    sites = [NAMES[2], NAMES[2], NAMES[2].replace("\u200c", "")]
    audit = padlab.audit(
        pl.DataFrame({"site": sites, "label": "live", "score": [1, 2, 3]}), threshold=2, by="site"
    )
    assert list(audit.groups["site"].values) == [NAMES[2]]
    assert "u200c" in warned(audit.warnings, "merged_spellings")
