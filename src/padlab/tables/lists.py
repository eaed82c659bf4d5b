"""Protocol and score lists as PAD data sets publish them: space-separated, headerless, or both."""

import re
from collections.abc import Collection

import polars as pl

_FILE = r"\.[A-Za-z][A-Za-z0-9]{1,4}"
_PATH = rf"(?:{_FILE}$|[/\\].*[/\\]|^[^/\\]{{2,}}[/\\][^/\\]{{2,}}$)"
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_BOB_FORMS = {
    4: ("subject", "real_id", "path", "score"),
    5: ("subject", "model_label", "real_id", "path", "score"),
}


def is_data(line: str) -> bool:
    """Return whether a line holds a number or a file name, and so cannot be a header."""
    cells = [cell.strip('"') for cell in re.split(r"[\s,;|]+", line)]
    return any(re.fullmatch(f"{_NUMBER}|nan|.*{_FILE}", cell) for cell in cells)


def split_at_spaces(text: str) -> pl.Series:
    """Split each line into cells at its spaces. A path that starts a line may contain spaces."""
    lines = pl.Series([text]).str.split("\n").explode().str.strip_chars()
    lines = lines.str.replace(r"^#.*", "")
    cells = lines.str.extract_all(r"\S+")
    filled = cells.filter(cells.list.len() > 0)
    is_even = filled.list.len().n_unique() == 1
    if is_even and _is_bob_format(as_columns(filled)):
        return cells
    opening = lines.str.extract(rf"^(.*?{_FILE})(?:\s|$)")
    rest = lines.str.strip_prefix(opening).str.extract_all(r"\S+")
    # `0 a.png` is read as a label and a path, and not as one path with a space, unless some line
    # has more cells after the path.
    in_folder = filled.list.first().str.contains(r"[/\\]").any()
    if is_even and not in_folder and not (rest.list.len() > 0).any():
        return cells
    whole = pl.when(opening.is_not_null()).then(pl.concat_list(opening, rest)).otherwise(cells)
    return pl.select(whole).to_series()


def as_columns(cells: pl.Series) -> pl.DataFrame:
    width = max(cells.list.len().unique(), default=0)
    return pl.DataFrame({str(n): cells.list.get(n, null_on_oob=True) for n in range(width)})


def with_header(cells: pl.DataFrame, expect: Collection[str]) -> pl.DataFrame:
    """Name the columns whose content leaves no doubt. The others are column_1, column_2, ..."""
    rows = cells.select(pl.all().str.strip_chars().replace("", None))
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    rows = rows.select(column for column in rows if column.count())
    if "score" in expect and _is_bob_format(rows):
        found = dict(zip(rows.columns, _BOB_FORMS[rows.width], strict=True))
    else:
        found = _by_content(rows, scored="score" in expect)
    header = {}
    for place, column in enumerate(cells.columns, start=1):
        numbered = f"column_{place}" if column in rows.columns else None
        header[column] = numbered if numbered in expect else found.get(column, numbered)
    return pl.concat([pl.DataFrame([header], cells.schema), cells])


def _is_bob_format(rows: pl.DataFrame) -> bool:
    """Return whether the rows are in one of the score formats of the bob toolkit.

    Those hold the claimed identity, the real identity or the attack, the probe and the score.
    """
    if rows.width not in _BOB_FORMS or rows[:, -1].cast(pl.Float64, strict=False).has_nulls():
        return False
    claimed, real = rows[:, 0], rows[:, -3]
    matches = (claimed == real).any() or real.str.starts_with("attack").all()
    return matches and not claimed.str.contains(f"{_FILE}$").any()


def _by_content(rows: pl.DataFrame, *, scored: bool) -> dict[str, str]:
    found: dict[str, str] = {}

    def name(own: str, candidates: list[str]) -> None:
        if len(left := [column for column in candidates if column not in found]) == 1:
            found[left[0]] = own

    name("path", [c.name for c in rows if c.str.contains(_PATH).all()])
    if scored:
        numbers = [c for c in rows if c.str.contains(f"^{_NUMBER}$").any()]
        name("score", [c.name for c in numbers])
        if "score" not in found.values():
            name("score", [c.name for c in numbers if c.str.contains("[.,][0-9]*[1-9]").any()])
    if not scored or "score" in found.values():
        name("label", rows.columns)
    return found
