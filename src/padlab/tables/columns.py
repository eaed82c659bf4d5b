"""The columns that padlab gives a meaning in sample tables and score tables.

Any other column is an attribute, such as skin tone, by which results can be grouped.
"""

import polars as pl

ROOT = "source_root"
"""The absolute folder that `path` is relative to."""
FRAME = "frame"
"""A frame's index, on rows whose `path` is a video."""
BOX_COLUMNS = ("box_x", "box_y", "box_width", "box_height")
DATASET = "dataset"
"""The name of the data set that a row comes from."""
FOLD = "dev_fold"
"""The cross-validation fold that held the row out, if out-of-fold scores serve as the dev set."""
PROCESSED_AS = "processed_as"
"""The group whose enhancement and threshold a row gets."""
FITTED = "fitted"
"""A column that says `train` or `dev` if the capture was used to make the detector."""
FITTED_PERSON = "person"
"""The value of `fitted` if the detector was fitted on other captures of the subject."""
TRANSACTION, ATTEMPT = "transaction", "attempt"
"""A transaction is one try to get in. `attempt` numbers the attempts within it."""
INSTRUMENT = "instrument"
"""The object that was presented in an attack, such as one particular mask."""
MOMENTS = "moments"
"""How many of a video's sampled moments show this frame. The column exists only if one is held."""
SECONDS, ANSWERED_AT = "seconds", "answered_at"
"""How long a user's function took over a capture, and when it answered."""
LAB_FAILURE = "lab_failure"
"""The `code` for a user's scoring function that raised, so the detector may never have run."""
WEIGHT = "weight"
"""How much a row counts in training."""
CONDITION, SEVERITY = "condition", "severity"
"""The columns that say how a stress test degraded the capture, and how strongly."""
MEASURES = ("face_width", "brightness", "sharpness", "yaw", "skin_lightness")
TAGS = ("headwear", "glasses", "facial_hair", "face_covering")
"""`describe` adds these yes-or-no columns, and the numeric `MEASURES`."""
SPLIT_UNIT = "split_unit"
"""For rows with no subject: the folder, video or set of copies that a run's split kept whole."""
ROW = "_row"
"""Each row's number as the user's editor shows it."""
DIGEST = "_digest"
"""The start of each file's SHA-256."""

OPTIONAL = (
    *("label", "attack_type", "subject", "video", FRAME, "split", DATASET, *BOX_COLUMNS),
    *("synthetic", FOLD, PROCESSED_AS, SPLIT_UNIT, DIGEST),
)
"""Every loaded table has these columns. One that the user's table lacks is filled with nulls."""
RESULTS = ("score", "decision", "code", "reason", "scored", FITTED)
"""Scoring adds these columns to a sample table."""

_NOT_ATTRIBUTES = {
    *OPTIONAL,
    *RESULTS,
    "path",
    ROOT,
    TRANSACTION,
    ATTEMPT,
    MOMENTS,
    SECONDS,
    WEIGHT,
    ANSWERED_AT,
} - {"attack_type", DATASET}
_NOT_SYNTHETIC = {"no", "n", "false", "f", "0", "0.0", "real", "genuine", "captured", "none", "-"}


def with_optional_columns(frame: pl.DataFrame, *more: str) -> pl.DataFrame:
    missing = [name for name in (*OPTIONAL, *more) if name not in frame.columns]
    return frame.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)


def is_given(frame: pl.DataFrame, column: str) -> bool:
    """Return whether the table has the column, with a value in any row."""
    return column in frame.columns and frame[column].null_count() < frame.height


def visible_columns(frame: pl.DataFrame) -> list[str]:
    """List the columns that a user should see.

    That leaves out internal columns, whose names start with an underscore, and optional columns
    that are empty.
    """
    used = {name for name in frame.columns if name not in OPTIONAL or is_given(frame, name)}
    if "label" in used:
        used.add("attack_type")
    return [
        name for name in frame.columns if (name in used or not frame.height) and name[:1] != "_"
    ]


def visible(frame: pl.DataFrame) -> pl.DataFrame:
    return frame[visible_columns(frame)]


def attribute_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in visible_columns(frame) if name not in _NOT_ATTRIBUTES]


def is_synthetic(frame: pl.DataFrame) -> bool:
    """Return whether any row is marked as synthetic.

    Any value but a word for "no" is such a mark, so the column may also name a generator.
    """
    marks = frame["synthetic"].unique().drop_nulls()
    return any(mark.casefold() not in _NOT_SYNTHETIC for mark in marks)
