"""Read LCC-FASD, which has class folders and the same people in several splits."""

import polars as pl

from padlab.data.datasets.layout import DataSet, Found, decode_field
from padlab.data.samples import Samples
from padlab.support.advice import CodedWarning
from padlab.tables.labels import ATTACK, BONA_FIDE

_SPLITS = {"training": "train", "development": "dev", "evaluation": "test"}
_SUBJECT = pl.col("name").str.extract(r"(?i)(?:^|_)id0*([0-9]+)[_.]")


def _read(found: Found, protocol: str) -> Samples:
    table = found.names.with_columns(pl.exclude("path").str.to_lowercase()).select(
        "path",
        label=decode_field("side", {"real": BONA_FIDE, "spoof": ATTACK}),
        attack_type=pl.lit(None, pl.String),
        subject=_SUBJECT,
        split=decode_field("part", _SPLITS),
    )
    notes = []
    if unnamed := table["subject"].null_count():
        notes.append(
            CodedWarning(
                "LCC-FASD is known to have subjects on two sides of its official split, and "
                f"{unnamed:,} file names in this copy hold no id, so those people cannot be kept "
                "apart.",
                "unnamed_subjects",
            )
        )
    return found.samples(table, *notes)


DATA_SET = DataSet(
    key="lcc-fasd",
    title="LCC-FASD",
    pattern=r"LCC_FASD_(?P<part>training|development|evaluation)/(?P<side>real|spoof)/"
    r"(?P<name>[^/]+)",
    read=_read,
    subject=_SUBJECT,
)
