"""The words that people use for the two classes and the three splits."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.tables.header import column_name
from padlab.tables.read import Table

BONA_FIDE = "bona_fide"
ATTACK = "attack"

_BONA_FIDE_WORDS = {"bona_fide", "bonafide", "live", "real", "genuine", "clientraw"}
_ATTACK_WORDS = {"attack", "attacks", "spoof", "fake", "imposterraw"}
_ATTACK_TYPES = {"print", "replay", "screen", "mask"}
_AMBIGUOUS_PAIRS = ({"0", "1"}, {"0.0", "1.0"}, {"1", "-1"}, {"true", "false"}, {"yes", "no"})
_SPLIT_WORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "val", "valid", "validation", "devel", "development"},
    "test": {"test", "testing", "eval", "evaluation"},
    "unused": {"unused"},
}


def label_of(word: str) -> str | None:
    key = column_name(word)
    if key in _BONA_FIDE_WORDS:
        return BONA_FIDE
    return ATTACK if key in _ATTACK_WORDS | _ATTACK_TYPES else None


def attack_type_of(word: str) -> str | None:
    return column_name(word) if column_name(word) in _ATTACK_TYPES else None


def split_of(word: str) -> str | None:
    return next((name for name, words in _SPLIT_WORDS.items() if column_name(word) in words), None)


def parse_labels(table: Table, bona_fide_label: str | None = None) -> Table:
    """Rewrite `label` as bona_fide or attack, and give the table an `attack_type` column.

    The attack type is null for bona fide, and for attacks of no stated type.
    """
    table.require("label")
    words = table.frame["label"].drop_nulls().unique().sort().to_list()
    labels = {word: _label(word, words, bona_fide_label) for word in words}
    known = [word for word, label in labels.items() if label]
    ambiguous = any({word.casefold() for word in words} <= pair for pair in _AMBIGUOUS_PAIRS)
    table.refuse(
        ~pl.col("label").is_in(known).fill_null(False),
        "label",
        "could mean either class. Say which value is bona fide with --bona-fide-label."
        if ambiguous and words
        else "is not a known label. Write bona_fide or attack (or live, real, spoof, fake), or "
        "name your bona fide label with --bona-fide-label.",
    )
    live = pl.col("label").is_in([word for word in known if labels[word] == BONA_FIDE])
    attack_type = (
        pl.col("attack_type") if "attack_type" in table.frame.columns else pl.lit(None, pl.String)
    )
    if types := {word: kind for word in words if (kind := attack_type_of(word))}:
        attack_type = pl.coalesce(attack_type, pl.col("label").replace_strict(types, default=None))
    label = pl.when(live).then(pl.lit(BONA_FIDE)).otherwise(pl.lit(ATTACK))
    return table.with_columns(
        label.alias("label"), pl.when(~live).then(attack_type).alias("attack_type")
    )


def _label(word: str, words: list[str], bona_fide_label: str | None) -> str | None:
    if bona_fide_label is None:
        return label_of(word)
    named = bona_fide_label.strip().casefold()
    if word.casefold() == named:
        return BONA_FIDE
    # The one other value is the attack. With more, a typo could pass for an attack.
    unknown = {other.casefold() for other in words if label_of(other) is None}
    is_counterpart = {word.casefold(), named} in _AMBIGUOUS_PAIRS or unknown == {
        word.casefold(),
        named,
    }
    return label_of(word) or (ATTACK if is_counterpart else None)


def parse_splits(table: Table) -> Table:
    """Rewrite `split`, where there is one, as train, dev, test or unused."""
    if "split" not in table.frame.columns:
        return table
    if table.frame["split"].null_count() == table.frame.height:
        return Table(table.frame.drop("split"), table.name)
    splits = {word: split_of(word) for word in table.frame["split"].drop_nulls().unique()}
    parsed = pl.col("split").replace_strict(splits, return_dtype=pl.String)
    table.refuse(parsed.is_null(), "split", "is not a split. Write train, dev, test or unused.")
    return table.with_columns(parsed)


def is_bona_fide(rows: pl.DataFrame) -> NDArray[np.bool_]:
    return (rows["label"] == BONA_FIDE).to_numpy()


def attack_counts(rows: pl.DataFrame) -> dict[str, int]:
    """By type. Attacks of no stated type count under `attack`."""
    kinds = rows.filter(label=ATTACK)["attack_type"].fill_null(ATTACK)
    return dict(sorted(kinds.value_counts().rows()))
