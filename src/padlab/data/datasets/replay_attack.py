"""Read Idiap's Replay-Attack."""

import polars as pl

from padlab.data.datasets.layout import DataSet, Found, decode_field, label_columns
from padlab.data.samples import Samples

_REAL = r"real/client(?P<real_client>[0-9]{3})_session[0-9]+_webcam_authenticate"
# The second field names the attack. A later one says how the picture was taken, so a print's name
# has `highdef` in it too.
_ATTACK = (
    r"attack/(?P<support>fixed|hand)/attack_(?P<kind>print|mobile|highdef)_"
    r"client(?P<client>[0-9]{3})_session[0-9]+_[a-z]+_(?P<medium>photo|video)"
)
_SUBJECT = pl.coalesce("client", "real_client")


def _read(found: Found, protocol: str) -> Samples:
    table = found.names.with_columns(pl.exclude("path").str.to_lowercase()).select(
        "path",
        *label_columns(pl.col("kind")),
        subject=_SUBJECT,
        split=decode_field("part", {"train": "train", "devel": "dev", "test": "test"}),
        lighting="lighting",
        support="support",
        medium="medium",
    )
    return found.samples(table)


DATA_SET = DataSet(
    key="replay-attack",
    title="Replay-Attack",
    pattern=rf"(?P<part>train|devel|test)/(?:{_REAL}|{_ATTACK})"
    r"_(?P<lighting>adverse|controlled)(?:_[0-9]+)?\.mov",
    passed_over=r"enroll/.+",
    read=_read,
    subject=_SUBJECT,
)
