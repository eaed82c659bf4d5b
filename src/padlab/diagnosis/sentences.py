"""The sentences that the page of mistakes prints beside each capture."""

from collections.abc import Iterator, Mapping

import polars as pl

from padlab.data.samples import Row
from padlab.diagnosis.counts import Decisions
from padlab.diagnosis.mistakes import POSITION
from padlab.report.wording import counted, joined, name_in_words, tag_in_words
from padlab.tables.columns import TAGS
from padlab.tables.labels import BONA_FIDE

_SMALL, _BLURRED, _TURNED = 90, 0.33, 25


def about_capture(described: Mapping[str, str]) -> str:
    """Give the measures without judging the light, since a face may be lit unlike its room."""
    if "brightness" not in described:
        return ""
    level = f"a brightness of {float(described['brightness']):g} of 255"
    if "face_width" not in described:
        return f"The picture has {level}."
    text = f"The face is {joined(list(_face(described)))}. Its surroundings have {level}."
    if seen := [tag_in_words(tag) for tag in TAGS if described.get(tag) == "yes"]:
        text += f" The picture seems to show {joined(seen)}."
    return text


def _face(described: Mapping[str, str]) -> Iterator[str]:
    width = float(described["face_width"])
    yield f"only {width:g} pixels wide" if width < _SMALL else f"{width:g} pixels wide"
    if float(described["sharpness"]) < _BLURRED:
        yield "blurred"
    if float(described["yaw"]) > _TURNED:
        yield "turned aside"


def about_person(row: Row, scores: pl.DataFrame) -> str:
    """Say how the detector judged the same subject's other captures of the same class."""
    if row["subject"] is None or row["label"] is None:
        return ""
    others = scores.filter(
        pl.col(POSITION) != row[POSITION], subject=row["subject"], label=row["label"]
    )
    noun = "other live capture" if row["label"] == BONA_FIDE else "other attack"
    if others.is_empty():
        return f"This subject has no {noun}."
    own = Decisions.of(others)
    counts = {"accepted": own.accepted, "rejected": own.called_attacks}
    counts["gave no decision on"] = own.undecided
    fared = joined([f"{verb} {count:,}" for verb, count in counts.items() if count])
    return f"Of this subject's {counted(own.total, noun)}, the detector {fared}."


def about_label(row: Row) -> str:
    if row["label"] is None:
        return "unlabelled"
    if row["label"] == BONA_FIDE:
        return "labelled live"
    kind = row["attack_type"]
    return f"labelled attack ({name_in_words(kind)})" if kind else "labelled attack"
