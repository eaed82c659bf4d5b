"""Read CASIA-FASD, which has twelve videos in each subject's folder."""

import polars as pl

from padlab.data.datasets.layout import DataSet, Found, decode_field, label_columns
from padlab.data.samples import Samples

_VIDEOS = {
    "warped_photo": ("3", "4", "hr_2"),
    "cut_photo": ("5", "6", "hr_3"),
    "replay": ("7", "8", "hr_4"),
}
_CAMERAS = {
    **dict.fromkeys("1357", "normal"),
    **dict.fromkeys("2468", "low"),
    **{f"hr_{number}": "high" for number in "1234"},
}
# The test folder reuses the same numbers for other people, so the subject includes the folder.
_SUBJECT = pl.col("part").str.to_lowercase() + "-" + pl.col("number").str.zfill(2)


def _read(found: Found, protocol: str) -> Samples:
    attack_types = {name: kind for kind, names in _VIDEOS.items() for name in names}
    table = found.names.with_columns(pl.exclude("path").str.to_lowercase()).select(
        "path",
        *label_columns(decode_field("name", attack_types)),
        subject=_SUBJECT,
        device=decode_field("name", _CAMERAS),
        split="part",
    )
    return found.samples(table)


DATA_SET = DataSet(
    key="casia-fasd",
    title="CASIA-FASD",
    pattern=r"(?P<part>train|test)_release/(?P<number>[0-9]{1,2})/(?P<name>[1-8]|HR_[1-4])\.avi",
    read=_read,
    subject=_SUBJECT,
)
