"""Read CeFA's 2020 challenge release, whose dev and test videos are only numbered."""

import re

import polars as pl

from padlab.data.datasets import cefa
from padlab.data.datasets.layout import (
    DataSet,
    Found,
    decode_field,
    find_list,
    label_columns,
    list_lines,
)
from padlab.data.samples import Samples
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.tables.labels import ATTACK, BONA_FIDE

_PROTOCOLS = {f"4@{digit}": ethnicity for digit, ethnicity in cefa.ETHNICITIES.items()}
_VIDEO = rf"(?:train/{cefa.PERSON_VIDEO}|dev/(?P<dev_id>[0-9]{{6}}))"
_DEV_LINE = re.compile(r"dev[/\\]([0-9]{6})\s+([01])")


def _read(found: Found, protocol: str) -> Samples:
    ethnicity = decode_field("race", cefa.ETHNICITIES)
    train = found.names.drop_nulls("race").select(
        "path",
        *label_columns(decode_field("instrument", cefa.INSTRUMENTS)),
        subject=cefa.PERSON,
        video=cefa.video_folder(),
        split=pl.lit("train"),
        ethnicity=ethnicity,
    )
    numbered = found.names.drop_nulls("dev_id").with_columns(cefa.video_folder())
    dev = numbered.join(_dev_labels(found), on="dev_id").select(
        "path", "label", "video", "ethnicity", split=pl.lit("dev")
    )
    table = pl.concat([train, dev], how="diagonal")
    if protocol in _PROTOCOLS:
        own = pl.col("ethnicity") == _PROTOCOLS[protocol]
        table = table.with_columns(split=pl.when(own).then("split").otherwise(pl.lit("unused")))
    notes = [
        CodedWarning(
            "The challenge's test videos have no public labels and are left out, so figures from "
            "this release cannot be compared with the challenge's. Its dev videos name no "
            "subject.",
            "not_comparable",
        )
    ]
    if unlabelled := numbered["video"].n_unique() - dev["video"].n_unique():
        notes.append(
            CodedWarning(
                f"{unlabelled:,} dev videos are in no 4@N_dev_ref.txt, so they have no label and "
                "are left out.",
                "rows_left_out",
            )
        )
    return found.samples(table, *notes)


def _dev_labels(found: Found) -> pl.DataFrame:
    videos: dict[str, tuple[str, str, str]] = {}
    for protocol, ethnicity in _PROTOCOLS.items():
        path = find_list(found.folder_above(3), f"{protocol}_dev_ref.txt")
        for number, line in list_lines(path) if path else ():
            match = _DEV_LINE.fullmatch(line)
            if match is None or match[1] in videos:
                problem = "repeats a video" if match else "is not of the form 'dev/003000 1'"
                raise PadlabError(
                    f"{path}, line {number}: '{line[:60]}' {problem}. Restore the release's list.",
                    "bad_data_set",
                )
            videos[match[1]] = (match[1], BONA_FIDE if match[2] == "1" else ATTACK, ethnicity)
    schema = dict.fromkeys(("dev_id", "label", "ethnicity"), pl.String)
    return pl.DataFrame(list(videos.values()), schema, orient="row")


DATA_SET = DataSet(
    key="cefa-challenge",
    title="CeFA's challenge release",
    pattern=rf"{_VIDEO}/profile/[^/]+",
    passed_over=rf"(?:{_VIDEO}/(?:depth|ir)|test/[0-9]{{6}}/(?:profile|depth|ir))/[^/]+",
    read=_read,
    subject=cefa.PERSON,
    protocols=tuple(_PROTOCOLS),
    refusals={
        cefa.ZERO_SHOT: "The face fairness paper's zero-shot split cannot be built from it: its "
        "dev videos name no subject, and its test videos, with the masks, have no public labels. "
        "That split needs CeFA's full release."
    },
)
