"""padlab's own columns in sample and score tables. Any other column is an attribute."""

import polars as pl

ROOT = "source_root"
"""The absolute folder that `path` is relative to."""
FRAME = "frame"
"""A frame's index, on rows whose `path` is a video."""
BOX_COLUMNS = ("box_x", "box_y", "box_width", "box_height")
DATASET = "dataset"
"""The name of the set that a row comes from."""
FOLD = "dev_fold"
"""Where out-of-group predictions serve as dev: the fold that left a row out."""
PROCESSED_AS = "processed_as"
"""The group whose enhancement and threshold a row gets."""
FITTED = "fitted"
"""`train` or `dev`, where the detector was fitted on the capture."""
FITTED_PERSON = "person"
"""As a value of `fitted`: the detector was fitted on other captures of the row's subject."""
TRANSACTION, ATTEMPT = "transaction", "attempt"
"""One try to get in, and the number of the row among its attempts."""
SECONDS, ANSWERED_AT = "seconds", "answered_at"
"""How long a user's function took over a capture, and when it answered."""
LAB_FAILURE = "lab_failure"
"""As a `code`: a user's function raised an exception, so the detector may never have been asked."""
WEIGHT = "weight"
"""How much a row counts in training."""
CONDITION, SEVERITY = "condition", "severity"
"""How a stress test spoilt the capture."""
MEASURES = ("face_width", "brightness", "sharpness", "yaw", "skin_lightness")
TAGS = ("headwear", "glasses", "facial_hair", "face_covering")
"""With the measures above, what `describe` adds."""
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
"""Present in every loaded table, and null where the user's has none."""
RESULTS = ("score", "decision", "code", "reason", FITTED)
"""What scoring adds to a sample table."""

_NOT_ATTRIBUTES = {
    *OPTIONAL,
    *RESULTS,
    "path",
    ROOT,
    TRANSACTION,
    ATTEMPT,
    SECONDS,
    WEIGHT,
    ANSWERED_AT,
} - {"attack_type", DATASET}
_NOT_SYNTHETIC = {"no", "n", "false", "f", "0", "0.0", "real", "genuine", "captured", "none", "-"}


def with_optional_columns(frame: pl.DataFrame, *more: str) -> pl.DataFrame:
    missing = [name for name in (*OPTIONAL, *more) if name not in frame.columns]
    return frame.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)


def is_given(frame: pl.DataFrame, column: str) -> bool:
    """Whether any row has a value."""
    return frame[column].null_count() < frame.height


def visible_columns(frame: pl.DataFrame) -> list[str]:
    """Without working columns, whose names start with an underscore, and unused optional ones."""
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
    """Any mark but a denial counts, so the column may also name a generator."""
    marks = frame["synthetic"].unique().drop_nulls()
    return any(mark.casefold() not in _NOT_SYNTHETIC for mark in marks)
