"""Read NUAA's raw photographs. Its official split has the same people on both sides."""

from pathlib import PureWindowsPath

import polars as pl

from padlab.data.datasets.layout import (
    NO_PROTOCOL,
    DataSet,
    Found,
    decode_field,
    find_list,
    label_columns,
    list_lines,
)
from padlab.data.samples import Samples
from padlab.support.errors import PadlabError


def _read(found: Found, protocol: str) -> Samples:
    names = found.names.with_columns(pl.col("side", "name").str.to_lowercase())
    table = names.select(
        "path", *label_columns(decode_field("side", {"imposter": "print"})), "subject"
    )
    if protocol == NO_PROTOCOL:
        return found.samples(table)
    splits: dict[tuple[str, str], str] = {}
    for side in ("client", "imposter"):
        for split in ("train", "test"):
            path = find_list(found.folder_above(2), f"{side}_{split}_raw.txt")
            if path is None:
                return found.samples(table, f"NUAA's {side}_{split}_raw.txt is not there.")
            for number, line in list_lines(path):
                # Copies of the lists differ in their folders and slashes, never in the names.
                name = PureWindowsPath(line).name.lower()
                if splits.setdefault((side, name), split) != split:
                    raise PadlabError(
                        f"{path}, line {number}: {name} is in the train list too. Restore the "
                        "data set's lists.",
                        "bad_data_set",
                    )
    listed = [splits.get(key, "unused") for key in names["side", "name"].rows()]
    return found.samples(table.with_columns(split=pl.Series(listed)))


DATA_SET = DataSet(
    key="nuaa",
    title="NUAA",
    pattern=r"(?P<side>Client|Imposter)Raw/(?P<subject>[0-9]{4})/(?P<name>[^/]+)",
    read=_read,
    subject=pl.col("subject"),
)
