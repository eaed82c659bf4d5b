"""The sentences that the page of mistakes prints beside each capture."""

from collections.abc import Iterator, Mapping

import polars as pl

from padlab.data.samples import Row
from padlab.diagnosis.mistakes import POSITION
from padlab.report.wording import counted, joined, tag_in_words
from padlab.tables.columns import TAGS
from padlab.tables.labels import BONA_FIDE

_DIM, _BRIGHT, _SMALL, _BLURRED, _TURNED = 70, 190, 90, 0.33, 25


def about_capture(described: Mapping[str, str]) -> str:
    if "brightness" not in described:
        return ""
    level = float(described["brightness"])
    light = "dim" if level < _DIM else "very bright" if level > _BRIGHT else "ordinary"
    light = f"in {light} light (brightness {level:g} of 255)"
    if "face_width" not in described:
        return f"The picture was taken {light}."
    text = f"The face is {joined(list(_face(described)))}, {light}."
    if seen := [tag_in_words(tag) for tag in TAGS if described.get(tag) == "yes"]:
        text += f" It seems to show {joined(seen)}."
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
    is_live = row["label"] == BONA_FIDE
    noun = "other live capture" if is_live else "other attack"
    if others.is_empty():
        return f"This subject has no {noun}."
    accepted = others.filter(decision=BONA_FIDE).height
    wrong = others.height - accepted if is_live else accepted
    fared = f"Of this subject's {counted(others.height, noun)}, the detector accepted {accepted:,}"
    if wrong == 0:
        return f"{fared}, so look at what is special about this capture."
    if 2 * wrong > others.height > 1:
        return f"{fared}, so the cause probably lies in something that these captures share."
    return f"{fared}."
