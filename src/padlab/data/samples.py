"""The sample table: one row per image, or per sampled frame of a video."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.video import DEFAULT_FRAMES, is_video, is_video_name
from padlab.support.errors import listing
from padlab.tables.columns import (
    BOX_COLUMNS,
    FRAME,
    ROOT,
    is_synthetic,
    visible,
    visible_columns,
    with_optional_columns,
)
from padlab.tables.labels import LabelWords
from padlab.tables.names import MatchingNames, merge_notes, merge_spellings, with_one_name_each
from padlab.tables.values import Conditions, Names

Row: TypeAlias = Mapping[str, Any]


class DataSource(BaseModel):
    """Where samples come from, and how they are read. `paths` is empty for a data frame."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    paths: tuple[Path, ...] = ()
    path_pattern: str | None = None
    protocol: str | None = None
    """A known data set's protocol, or `none` to drop whatever split the data has."""
    frames: int = Field(default=DEFAULT_FRAMES, ge=1)
    bona_fide_label: Names = ()
    attack_label: Names = ()
    encoding: str | None = None
    matching_names: MatchingNames | None = None
    """Whether subjects such as 007 and 7, or with the same name in two sets, are one person."""
    columns: dict[str, str] = {}
    where: Conditions = ()
    """A row is kept if, in each column named here, it has one of the values given."""

    @property
    def label_words(self) -> LabelWords:
        return LabelWords(self.bona_fide_label, self.attack_label)


@dataclass(frozen=True, repr=False)
class Samples:
    """A table of captures, with one row for each image, video or frame.

    `load_samples` makes one. Pass it to `train`, `calibrate` or `Detector.score`. `len(samples)`
    is the number of rows.

    Attributes
    ----------
    table : polars.DataFrame
        The rows, with every cell as text or null. It always has `path`, `source_root` (the folder
        that `path` is relative to) and every optional manifest column, even where that is empty.
        `to_frame` gives a tidier copy.
    name : str
        What messages call these samples, usually the path that they were read from.
    notes : tuple of str
        Sentences on how the rows were read and split. Reports print them.
    official_protocol : str or None
        The published protocol that the `split` column follows, if any. padlab keeps such a split
        even if it leaks.
    people_warning : str or None
        A warning that is set when a split could not keep people apart. A report opens with it.
    source : DataSource
        The paths and options that the samples were read with.
    synthetic : bool
        Whether the `synthetic` column marks captures as generated.

    Examples
    --------
    >>> import padlab
    >>> samples = padlab.load_samples("manifest.csv")
    >>> samples.name, len(samples)
    ('manifest.csv', 80)
    >>> samples.table["subject"].n_unique()
    10
    """

    table: pl.DataFrame
    name: str
    notes: tuple[str, ...] = ()
    official_protocol: str | None = None
    people_warning: str | None = None
    source: DataSource = field(default_factory=DataSource)

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", with_optional_columns(self.table))

    def __len__(self) -> int:
        return self.table.height

    def __repr__(self) -> str:
        columns = listing(self.to_frame().drop(ROOT).columns, 20)
        return f"<Samples: {len(self):,} rows of {self.name}, with {columns}>"

    def to_frame(self) -> pl.DataFrame:
        """Return the samples as a Polars data frame, which `load_samples` can read again.

        Returns
        -------
        polars.DataFrame
            The rows, without padlab's internal columns. Every cell is text or null. Keep the column
            `source_root`, which holds the folder that `path` is relative to.

        Examples
        --------
        >>> import padlab
        >>> frame = padlab.load_samples("manifest.csv").to_frame()
        >>> frame.select("path", "label", "device").row(0)
        ('a/000/live/0.png', 'bona_fide', 'a')
        >>> len(padlab.load_samples(frame.filter(device="b")))
        40
        """
        return visible(self.table)

    def changed(self, table: pl.DataFrame, *notes: str) -> "Samples":
        return replace(self, table=table, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def noted(self, *notes: str) -> "Samples":
        return self.changed(self.table, *notes)

    def with_one_spelling_each(self) -> "Samples":
        """Merge different spellings of the same subject or attribute value into one."""
        texts = [name for name in visible_columns(self.table) if name not in ("path", ROOT)]
        return self.changed(merge_spellings(self.table, texts), *merge_notes(self.table, texts))

    def with_one_name_each(self, answer: MatchingNames | None) -> "Samples":
        [table], notes = with_one_name_each([self.table], answer, self.name)
        return self.changed(table, *notes)

    @property
    def synthetic(self) -> bool:
        return is_synthetic(self.table)


def file_of(row: Row) -> Path:
    return Path(row[ROOT], row["path"])


def is_clip(file: Path) -> bool:
    """Return whether a file is a video or an animated picture. A damaged video counts by name."""
    return is_video_name(file) or is_video(file)


def frame_of(row: Row) -> int | None:
    """Return the index of the frame that a row stands for, or None if it is a whole file."""
    cell = str(row.get(FRAME))
    return int(cell) if cell.isdecimal() and is_clip(file_of(row)) else None


def box_of(row: Row) -> Box | None:
    cells = [row.get(column) for column in BOX_COLUMNS]
    return Box(*(float(cell) for cell in cells if cell)) if all(cells) else None
