"""What the groups of like pictures say about a split."""

import polars as pl

from padlab.data.copies.groups import COPY, FOLLOWS, PLACE, RECORDING
from padlab.support.advice import with_names
from padlab.tables.columns import DIGEST

# A recording can run on into the next person's, so parting it here and there proves nothing.
_LEAST_PARTED_STEPS = 10
_LEAST_SHARE_OF_STEPS = 0.1
_LEAST_SHARE_OF_SIDE_CHANGES = 0.8


def parted_copies(rows: pl.DataFrame) -> list[str]:
    """Sentences on the near copies and neighbouring frames that are on two sides."""
    if COPY not in rows.columns:
        return []
    rows, found = rows.drop_nulls("split").sort(PLACE), []
    parted = pl.col("split") != pl.col("split_before")
    copies = _steps(rows, pl.col(COPY)).filter(parted, pl.col(DIGEST) != pl.col(f"{DIGEST}_before"))
    if copies.height:
        found.append(_named("Near copies or neighbouring frames on two sides of the split", copies))
    recorded = rows.drop_nulls(RECORDING)
    steps = _steps(recorded, pl.struct("label", "attack_type"))
    within = steps.filter(FOLLOWS, pl.col(RECORDING) == pl.col(f"{RECORDING}_before"))
    frames = within.filter(parted)
    if frames.height >= max(
        _LEAST_PARTED_STEPS,
        _LEAST_SHARE_OF_STEPS * within.height,
        _LEAST_SHARE_OF_SIDE_CHANGES * steps.filter(parted).height,
    ):
        found.append(_named("Frames that follow each other on two sides of the split", frames))
    return found


def repeated_copies(rows: pl.DataFrame) -> list[str]:
    """Sentences on the like pictures that no `video` accounts for."""
    if COPY not in rows.columns:
        return []
    files = rows.sort(PLACE).filter(pl.col(DIGEST).is_first_distinct())
    files = files.filter(pl.col("video").is_null() | pl.struct(COPY, "video").is_first_distinct())
    kinds = {
        "Near copies of another capture": _steps(files, pl.col(COPY)),
        "Captures that look like the next frame of another": _steps(
            files, pl.col(RECORDING)
        ).filter(FOLLOWS),
    }
    return [_named(kind, pairs, sides=False) for kind, pairs in kinds.items() if pairs.height]


def _steps(rows: pl.DataFrame, group: pl.Expr) -> pl.DataFrame:
    """Each row beside the one before it in its group."""
    before = pl.col("path", "split", DIGEST, RECORDING).shift().over(group).name.suffix("_before")
    return rows.with_columns(before).drop_nulls("path_before")


def _named(kind: str, pairs: pl.DataFrame, *, sides: bool = True) -> str:
    one, other = (
        pl.format("{} ({})", f"path{end}", f"split{end}") if sides else pl.col(f"path{end}")
        for end in ("_before", "")
    )
    names = pairs.select(pl.format("{} ≈ {}", one, other)).to_series()
    return with_names(f"{kind}, {pairs.height:,} in all", names)
