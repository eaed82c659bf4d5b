"""Read OULU-NPU, whose files are named Phone_Session_User_File.avi."""

import polars as pl

from padlab.data.datasets.layout import (
    DataSet,
    Found,
    decode_field,
    label_columns,
    protocol_split,
    split_by_number,
)
from padlab.data.samples import Samples

_ATTACK_TYPES = {"2": "print", "3": "print", "4": "replay", "5": "replay"}
_INSTRUMENTS = {"2": "printer-1", "3": "printer-2", "4": "display-1", "5": "display-2"}
_SUBJECT = pl.col("user").str.zfill(2)


def _protocols() -> dict[str, tuple[pl.Expr, pl.Expr]]:
    """Map each protocol to the rows that it fits on and the rows that it tests."""
    session, file, phone = pl.col("session"), pl.col("file"), pl.col("phone")
    one = (session != "3", session == "3")
    two = (file.is_in(["1", "2", "4"]), file.is_in(["1", "3", "5"]))
    three = {out: (phone != out, phone == out) for out in "123456"}
    return {
        "1": one,
        "2": two,
        **{f"3-{out}": rule for out, rule in three.items()},
        **{
            f"4-{out}": (one[0] & two[0] & fitted, one[1] & two[1] & tested)
            for out, (fitted, tested) in three.items()
        },
    }


_PROTOCOLS = _protocols()


def _read(found: Found, protocol: str) -> Samples:
    names = found.names.with_columns(split=split_by_number(pl.col("user").cast(int), 21, 36))
    if protocol in _PROTOCOLS:
        names = names.with_columns(protocol_split(*_PROTOCOLS[protocol]))
    table = names.select(
        "path",
        *label_columns(decode_field("file", _ATTACK_TYPES)),
        subject=_SUBJECT,
        split="split",
        device="phone-" + pl.col("phone"),
        session="session",
        instrument=decode_field("file", _INSTRUMENTS),
    )
    return found.samples(table)


DATA_SET = DataSet(
    key="oulu-npu",
    title="OULU-NPU",
    pattern=r"(?:Train|Dev|Test)_files/"
    r"(?P<phone>[1-6])_(?P<session>[1-3])_(?P<user>[0-9]{1,2})_(?P<file>[1-5])\.avi",
    read=_read,
    subject=_SUBJECT,
    protocols=tuple(_PROTOCOLS),
)
