"""Read the full release of CASIA-SURF CeFA.

Labels come from the file names, since the public lists disagree with each other.
"""

import polars as pl

from padlab.data.datasets.layout import (
    EVERY_ROW,
    DataSet,
    Found,
    decode_field,
    label_columns,
    protocol_split,
    split_by_number,
)
from padlab.data.samples import Samples
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError

ZERO_SHOT = "zero-shot"
TEST_PART = "test_part"
"""The `zero-shot` protocol sets this column on its test rows, to one of the values below."""
SEEN, UNSEEN_GROUP, UNSEEN_ATTACK = "seen", "unseen_group", "unseen_attack"

ETHNICITIES = {"1": "AF", "2": "CA", "3": "EA"}
INSTRUMENTS = {"1": None, "2": "print", "3": "print", "4": "replay"}
SESSIONS = {"1": "indoor", "2": "outdoor"}
_MASKS = {"1": "3d_mask", "2": "silicone_mask"}

PERSON_VIDEO = r"(?P<race>[123])_(?P<number>[0-9]{3})_[0-9]_(?P<session>[12])_(?P<instrument>[1-4])"
# A mask video's name has seven fields. Unlike in a person's video, the first is not an ethnicity,
# and a last field of 1 does not mean live.
_MASK_VIDEO = r"(?P<mask>[12])_(?P<mask_id>[0-9]{3})_[0-9]_[0-9]_[0-9]_(?P<mask_session>[12])_[0-9]"
_VIDEO = rf"(?:(?:AF|CA|EA)-[0-9]{{3}}[^/]*/{PERSON_VIDEO}|{_MASK_VIDEO})"
PERSON = decode_field("race", ETHNICITIES) + "-" + pl.col("number")
_SUBJECT = pl.coalesce(PERSON, decode_field("mask", _MASKS) + "-" + pl.col("mask_id"))


def _protocols() -> dict[str, tuple[pl.Expr, pl.Expr]]:
    """Map each protocol to the rows that it fits on and those it tests. All test the masks."""
    race, kind = pl.col("ethnicity"), pl.col("attack_type")
    rules = {"5": (EVERY_ROW, EVERY_ROW)}
    for own in ETHNICITIES.values():
        rules[f"1-{own}"] = (race == own, race != own)
        rules[f"4-{own}"] = (
            (race == own) & kind.ne_missing("print"),
            (race != own) & kind.ne_missing("replay"),
        )
        rules[f"5-{own}"] = (EVERY_ROW, race == own)
    for own, other in (("print", "replay"), ("replay", "print")):
        rules[f"2-{own}"] = (kind.ne_missing(other), kind.ne_missing(own))
    return {name: (fit, race.is_null() | test) for name, (fit, test) in sorted(rules.items())}


_PROTOCOLS = _protocols()


def video_folder() -> pl.Expr:
    return pl.col("path").str.replace(r"/?[^/]+/[^/]+$", "").alias("video")


def _read(found: Found, protocol: str) -> Samples:
    mask, ethnicity = decode_field("mask", _MASKS), decode_field("race", ETHNICITIES)
    table = found.names.with_columns(session=pl.coalesce("session", "mask_session")).select(
        "path",
        *label_columns(pl.coalesce(mask, decode_field("instrument", INSTRUMENTS))),
        subject=_SUBJECT,
        video=video_folder(),
        split=pl.when(mask.is_null())
        .then(split_by_number(pl.col("number").cast(int), 200, 300))
        .otherwise(pl.lit("test")),
        ethnicity=ethnicity,
        session=decode_field("session", SESSIONS),
    )
    if protocol == ZERO_SHOT:
        return _zero_shot(found, table)
    if protocol in _PROTOCOLS:
        table = table.with_columns(protocol_split(*_PROTOCOLS[protocol]))
    return found.samples(table)


def _zero_shot(found: Found, table: pl.DataFrame) -> Samples:
    pool = pl.coalesce("ethnicity", "attack_type")
    pools = set(table.select(pool).to_series())
    if "CA" not in pools or not pools & {"AF", "EA"}:
        raise PadlabError(
            f"The zero-shot split trains on AF and EA and tests on CA, but {found.root} has only "
            f"{', '.join(sorted(pools))}. Give the folder that holds the whole of CeFA.",
            "bad_data_set",
        )
    subjects = pl.col("subject").n_unique().over(pool).cast(int)
    tenth = pl.when(subjects >= 3).then(((subjects + 5) // 10).clip(1)).otherwise(0)
    from_last = subjects - pl.col("subject").rank("dense").over(pool).cast(int)
    part = (
        pl.when(pool == "CA")
        .then(pl.lit(UNSEEN_GROUP))
        .when(pool == "silicone_mask")
        .then(pl.lit(UNSEEN_ATTACK))
        .when(from_last < tenth)
        .then(pl.lit(SEEN))
    )
    fitted = pl.when(from_last < 2 * tenth).then(pl.lit("dev")).otherwise(pl.lit("train"))
    split = pl.when(part.is_null()).then(fitted).otherwise(pl.lit("test"))
    notes = [
        "The zero-shot split is the face fairness paper's, not CeFA's own: of the AF, EA and 3D "
        "mask subjects in order of number, 80% train, 10% are dev and 10% test; CA and the "
        "silicone masks are only tested."
    ]
    lacking = sorted({*ETHNICITIES.values(), *_MASKS.values()} - pools)
    notes += (
        [CodedWarning(f"This copy of CeFA has no {' and no '.join(lacking)}.", "partial_data_set")]
        if lacking
        else []
    )
    return found.samples(table.with_columns(split.alias("split"), part.alias(TEST_PART)), *notes)


DATA_SET = DataSet(
    key="cefa",
    title="CeFA",
    pattern=rf"{_VIDEO}/(?:profile|color)/[^/]+",
    passed_over=rf"{_VIDEO}/(?:depth|ir)/[^/]+",
    read=_read,
    subject=_SUBJECT,
    protocols=(*_PROTOCOLS, ZERO_SHOT),
)
