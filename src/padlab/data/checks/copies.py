"""Report near copies and neighbouring frames that leak across a split or are repeated."""

import polars as pl

from padlab.data.copies.groups import COPY, IS_NEXT_FRAME, RECORDING, RECORDING_ORDER
from padlab.support.advice import with_names
from padlab.tables.columns import DIGEST

# A detected recording can run on into the next person's, so a few pairs of frames on different
# sides prove nothing. They count as a leak only if all three limits are reached.
_LEAST_CROSSING_PAIRS = 10
_LEAST_SHARE_OF_PAIRS = 0.1
_LEAST_SHARE_OF_SIDE_CHANGES = 0.8


def copies_across_split(rows: pl.DataFrame) -> list[str]:
    """Describe the near copies and neighbouring frames that are on two sides of the split."""
    if COPY not in rows.columns:
        return []
    rows, found = rows.drop_nulls("split").sort(RECORDING_ORDER), []
    crosses_split = pl.col("split") != pl.col("split_before")
    copies = _consecutive_pairs(rows, pl.col(COPY)).filter(
        crosses_split, pl.col(DIGEST) != pl.col(f"{DIGEST}_before")
    )
    if copies.height:
        found.append(
            _describe_pairs("Near copies or neighbouring frames on two sides of the split", copies)
        )
    recorded = rows.drop_nulls(RECORDING)
    pairs = _consecutive_pairs(recorded, pl.struct("label", "attack_type"))
    within = pairs.filter(IS_NEXT_FRAME, pl.col(RECORDING) == pl.col(f"{RECORDING}_before"))
    frames = within.filter(crosses_split)
    if frames.height >= max(
        _LEAST_CROSSING_PAIRS,
        _LEAST_SHARE_OF_PAIRS * within.height,
        _LEAST_SHARE_OF_SIDE_CHANGES * pairs.filter(crosses_split).height,
    ):
        found.append(
            _describe_pairs("Frames that follow each other on two sides of the split", frames)
        )
    return found


def repeated_copies(rows: pl.DataFrame) -> list[str]:
    """Describe the similar pictures that are not already marked as frames of one `video`."""
    if COPY not in rows.columns:
        return []
    files = rows.sort(RECORDING_ORDER).filter(pl.col(DIGEST).is_first_distinct())
    files = files.filter(pl.col("video").is_null() | pl.struct(COPY, "video").is_first_distinct())
    kinds = {
        "Near copies of another capture": _consecutive_pairs(files, pl.col(COPY)),
        "Captures that look like the next frame of another": _consecutive_pairs(
            files, pl.col(RECORDING)
        ).filter(IS_NEXT_FRAME),
    }
    return [
        _describe_pairs(kind, pairs, sides=False) for kind, pairs in kinds.items() if pairs.height
    ]


def _consecutive_pairs(rows: pl.DataFrame, group: pl.Expr) -> pl.DataFrame:
    """Pair each row with the one before it in its group, whose columns end in `_before`."""
    before = pl.col("path", "split", DIGEST, RECORDING).shift().over(group).name.suffix("_before")
    return rows.with_columns(before).drop_nulls("path_before")


def _describe_pairs(kind: str, pairs: pl.DataFrame, *, sides: bool = True) -> str:
    one, other = (
        pl.format("{} ({})", f"path{end}", f"split{end}") if sides else pl.col(f"path{end}")
        for end in ("_before", "")
    )
    names = pairs.select(pl.format("{} ≈ {}", one, other)).to_series()
    return with_names(
        f"{kind}, {pairs.height:,} in all", names, code="leak" if sides else "repeated_captures"
    )
