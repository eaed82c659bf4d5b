"""The words that people use for the two classes and the three splits."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.header import column_name
from padlab.tables.names import value_key
from padlab.tables.read import Table
from padlab.tables.values import NO_VALUE

BONA_FIDE = "bona_fide"
ATTACK = "attack"

_BONA_FIDE_WORDS = {"bona_fide", "bonafide", "live", "real", "genuine", "clientraw"}
_ATTACK_WORDS = {"attack", "attacks", "spoof", "fake", "imposterraw"}
_ATTACK_TYPES = {"print", "replay", "screen", "mask"}
_NO_ATTACK = {"none", "no", "no_attack", "null", "nan", "na", "0", "0.0", "false", "unknown"}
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


def hints_at_bona_fide(name: str) -> bool:
    """Return whether a name contains a word for bona fide, as `live_selfie` does."""
    words = re.split(r"[\W_\d]+", column_name(name).replace("bona_fide", "bonafide"))
    return not _BONA_FIDE_WORDS.isdisjoint(words)


@dataclass(frozen=True)
class LabelWords:
    """The user's own words for the classes. Each of `attacks` is also an attack type."""

    bona_fide: Sequence[str] = ()
    attacks: Sequence[str] = ()

    def __post_init__(self) -> None:
        if both := [word for word in self.attacks if _among(word, self.bona_fide)]:
            raise PadlabError(
                f"'{both[0]}' is both a {option('bona_fide_label')} and an "
                f"{option('attack_label')}. Give each label to one of the two.",
                "conflicting_options",
            )

    def is_named_live(self, word: str) -> bool:
        return _among(word, self.bona_fide)

    def label_of(self, word: str) -> str | None:
        if self.is_named_live(word):
            return BONA_FIDE
        return ATTACK if _among(word, self.attacks) else label_of(word)

    def attack_type_of(self, word: str) -> str | None:
        if self.label_of(word) != ATTACK:
            return None
        return attack_type_of(word) or (None if label_of(word) == ATTACK else word)


USUAL_WORDS = LabelWords()


def _among(word: str, words: Collection[str]) -> bool:
    """Return whether `words` holds the word, in any spelling. The label +1 is the same as 1."""
    keys = (value_key(own).removeprefix("+") for own in words)
    return bool(words) and value_key(word).removeprefix("+") in keys


def parse_labels(table: Table, named: LabelWords = USUAL_WORDS) -> Table:
    """Rewrite `label` as bona_fide or attack, and give the table an `attack_type` column.

    The attack type is null for bona fide, and for attacks of no stated type.
    """
    table.require("label")
    words = table.frame["label"].drop_nulls().unique().sort().to_list()
    labels = {word: named.label_of(word) for word in words}
    unknown = [word for word in words if labels[word] is None]
    if _is_the_attack_label(unknown, words, named):
        labels |= dict.fromkeys(unknown, ATTACK)
    elif _are_negative_codes(unknown, named):
        return parse_labels(table, LabelWords(named.bona_fide, unknown))
    known = [word for word, label in labels.items() if label]
    if len(known) < len(words) or table.frame["label"].has_nulls():
        advice = _advice(unknown, words, named)
        table.refuse(
            ~pl.col("label").is_in(known).fill_null(False), "label", advice, "unknown_label"
        )
    live = pl.col("label").is_in([word for word in known if labels[word] == BONA_FIDE])
    attack_type = (
        pl.col("attack_type") if "attack_type" in table.frame.columns else pl.lit(None, pl.String)
    )
    if types := {word: kind for word in words if (kind := named.attack_type_of(word))}:
        attack_type = pl.coalesce(attack_type, pl.col("label").replace_strict(types, default=None))
    label = pl.when(live).then(pl.lit(BONA_FIDE)).otherwise(pl.lit(ATTACK))
    label = pl.col("label") if {*words} <= {BONA_FIDE, ATTACK} else label
    table = table.with_columns(label.alias("label"), attack_type.alias("attack_type"))
    return with_checked_types(table, named)


def _is_the_attack_label(unknown: list[str], words: list[str], named: LabelWords) -> bool:
    """Return whether the only unknown label can be taken to mean attack.

    That is so if the user named the bona fide label and one other value is left. With more values,
    a misspelt bona fide label could pass for an attack.
    """
    if len(set(map(value_key, unknown))) != 1 or not named.bona_fide or named.attacks:
        return False
    if {value_key(word) for word in (unknown[0], *named.bona_fide)} in _AMBIGUOUS_PAIRS:
        return True
    all_found = all(_among(word, words) for word in named.bona_fide)
    return all_found and all(word in unknown or _among(word, named.bona_fide) for word in words)


def _are_negative_codes(unknown: list[str], named: LabelWords) -> bool:
    """Return whether the labels are as in OULU-NPU: +1 is bona fide, and -1 to -9 attack types."""
    is_signed = named.is_named_live("+1") and not named.attacks
    return is_signed and bool(unknown) and all(re.fullmatch("-[1-9]", word) for word in unknown)


def _advice(unknown: list[str], words: list[str], named: LabelWords) -> str:
    if named.bona_fide and unknown:
        return (
            f"is not a known label. Fix it, or name each of {listing(unknown)} with "
            f"{option('attack_label')} (it is then an attack type) or with "
            f"{option('bona_fide_label')}."
        )
    if words and any({word.casefold() for word in words} <= pair for pair in _AMBIGUOUS_PAIRS):
        return (
            "could mean either class. Say which value is bona fide with "
            f"{option('bona_fide_label')}."
        )
    return (
        "is not a known label. Write bona_fide or attack (or live, real, spoof, fake), or name "
        f"your own words with {option('bona_fide_label')} and {option('attack_label')}."
    )


def with_checked_types(table: Table, named: LabelWords = USUAL_WORDS) -> Table:
    """Refuse a row whose attack type contradicts its label, and blank types that name no attack."""
    live, kind = pl.col("label") == BONA_FIDE, pl.col("attack_type")
    pairs = table.frame.select(live, kind).unique().rows()
    of_live, of_attacks = ({k for is_live, k in pairs if is_live == side} for side in (True, False))
    kinds = (of_live | of_attacks) - {None}
    real = {k for k in kinds if label_of(k) == BONA_FIDE}
    empty = {k for k in kinds if k in NO_VALUE or column_name(k) in _NO_ATTACK}
    # A type that all bona fide rows have, and no attack has, is a placeholder for "no attack".
    placeholders = {
        k
        for k in of_live - of_attacks - {None}
        if hints_at_bona_fide(k)
        or _among(k, named.bona_fide)
        or (len(of_live) == 1 and label_of(k) is None)
    }
    advice = "Fix the label or the attack type."
    if wrong := list(of_live - real - empty - placeholders - {None}):
        table.refuse(
            live & kind.is_in(wrong),
            "attack_type",
            f"is on a bona fide row. {advice}",
            "conflicting_labels",
        )
    if wrong := list(of_attacks & real):
        table.refuse(
            ~live & kind.is_in(wrong),
            "attack_type",
            f"is on an attack's row. {advice}",
            "conflicting_labels",
        )
    unnamed = [*NO_VALUE, "none", "None"]
    if of_live <= {None} and of_attacks.isdisjoint(unnamed):
        return table
    return table.with_columns(pl.when(~live & ~kind.is_in(unnamed)).then(kind))


def parse_splits(table: Table) -> Table:
    """Rewrite `split`, where there is one, as train, dev, test or unused."""
    if "split" not in table.frame.columns:
        return table
    if table.frame["split"].null_count() == table.frame.height:
        return table.with_frame(table.frame.drop("split"))
    splits = {word: split_of(word) for word in table.frame["split"].drop_nulls().unique()}
    parsed = pl.col("split").replace_strict(splits, return_dtype=pl.String)
    table.refuse(parsed.is_null(), "split", "is not a split. Write train, dev, test or unused.")
    return table.with_columns(parsed)


def is_bona_fide(rows: pl.DataFrame) -> NDArray[np.bool_]:
    return (rows["label"] == BONA_FIDE).to_numpy()


def attack_counts(rows: pl.DataFrame) -> dict[str, int]:
    """Count the attacks of each type. Those with no stated type are counted under `attack`."""
    kinds = rows.filter(label=ATTACK)["attack_type"].fill_null(ATTACK)
    return dict(sorted(kinds.value_counts().rows()))
