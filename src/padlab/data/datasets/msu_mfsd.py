"""Read MSU-MFSD, whose split is given by two lists of subjects."""

import re

import polars as pl

from padlab.data.datasets.layout import (
    NO_PROTOCOL,
    DataSet,
    Found,
    find_list,
    label_columns,
    list_lines,
)
from padlab.data.samples import Samples
from padlab.support.errors import PadlabError

_CAMERA = r"(?:android|laptop)_SD"
_SUBJECT = pl.col("name").str.extract("(?i)client([0-9]{3})")


def _read(found: Found, protocol: str) -> Samples:
    name = pl.col("name").str.to_lowercase()
    table = found.names.select(
        "path",
        *label_columns(name.str.extract("(ipad_video|iphone_video|printed_photo)")),
        subject=_SUBJECT,
        device=name.str.extract("(android|laptop)"),
    )
    if protocol == NO_PROTOCOL:
        return found.samples(table)
    splits: dict[str, str] = {}
    for split in ("train", "test"):
        path = find_list(found.folder_above(1), f"{split}_sub_list.txt")
        if path is None:
            return found.samples(table, f"MSU-MFSD's {split}_sub_list.txt is not there.")
        for number, line in list_lines(path):
            if not re.fullmatch("[0-9]{1,3}", line):
                raise PadlabError(
                    f"{path}, line {number}: '{line[:60]}' is not a subject's number. Restore the "
                    "data set's list.",
                    "bad_data_set",
                )
            if splits.setdefault(line.zfill(3), split) != split:
                raise PadlabError(
                    f"{path}, line {number}: subject {line} is in the train list too. Restore the "
                    "data set's lists.",
                    "bad_data_set",
                )
    listed = pl.col("subject").replace_strict(splits, default="unused", return_dtype=pl.String)
    return found.samples(table.with_columns(split=listed))


DATA_SET = DataSet(
    key="msu-mfsd",
    title="MSU-MFSD",
    pattern=rf"(?P<name>real/real_client[0-9]{{3}}_{_CAMERA}|attack/attack_client[0-9]{{3}}_"
    rf"{_CAMERA}_(?:ipad_video|iphone_video|printed_photo))_scene01\.(?:mp4|mov)",
    read=_read,
    subject=_SUBJECT,
)
