"""How far `skin_lightness` follows exposure, and whether `--by auto` finds only what is there.

    python benchmarks/describe.py DATA

It uses the London set at several brightnesses, and padlab-face's scores of field/.
"""

import argparse
import logging
from pathlib import Path

import cv2
import numpy as np
import polars as pl

import padlab
from padlab.data.samples import file_of
from padlab.diagnosis.appearance import measured
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FACE

SHUFFLES, PLANTED_SHARE = 200, 0.6


def skin_by_exposure(data):
    london, finder = padlab.load_samples(data / "london").table, FACE.finder().open()
    faces = [
        (image, finder.find(image)[0])
        for image in map(decode_image, map(file_of, london.to_dicts()))
    ]
    by_gain = {
        gain: pl.Series(
            measured(cv2.convertScaleAbs(image, alpha=gain), face, finder)["skin_lightness"]
            for image, face in faces
        )
        for gain in (1, 0.4, 0.6, 0.8, 1.25)
    }
    for gain, values in by_gain.items():
        white, black = (values.filter(london["ethnicity"] == name) for name in ("white", "black"))
        print(
            f"{gain:.0%} brightness: median {white.median():g} for {len(white)} White people and "
            f"{black.median():g} for {len(black)} Black people; mean change "
            f"{(values - by_gain[1]).abs().mean():.1f}"
        )


def found(table):
    search = padlab.audit(table, threshold=0.5, by="auto").search
    return [own.to_dict()["conditions"] for own in search.slices if own.found]


def swapped(table, rng):
    """Each person gets another person's scores, repeated as often as needed."""
    people = table.partition_by("subject")
    donors = [people[n]["score"].to_numpy() for n in rng.permutation(len(people))]
    pairs = zip(people, donors, strict=True)
    return pl.concat(own.with_columns(score=np.resize(scores, own.height)) for own, scores in pairs)


def search_on_real_captures(data):
    samples = padlab.describe(data / "field", where={"label": "bona_fide"})
    table = padlab.Detector.load().score(samples).drop("decision", "code", "reason", "tone", "site")
    table, rng = table.drop_nulls("score"), np.random.default_rng(1)
    small = table["face_width"].cast(float).quantile(0.25, "higher")
    plants = {
        "facial_hair": pl.col("facial_hair") == "yes",
        "glasses": pl.col("glasses") == "yes",
        "face_width": pl.col("face_width").cast(float) < small,
    }
    for column, rows in plants.items():
        hits = 0
        for _ in range(20):
            fails = rows & pl.Series(rng.random(table.height) < PLANTED_SHARE)
            planted = table.with_columns(score=pl.when(fails).then(0.1).otherwise("score"))
            hits += any(column in conditions for conditions in found(planted))
        people = table.filter(rows)["subject"].n_unique()
        print(f"{PLANTED_SHARE:.0%} planted in {column}, {people} people: found {hits}/20 times")
    noisy = table.with_columns(score=pl.col("score") - pl.col("score").quantile(0.2) + 0.5)
    for name, own in (("as scored", table), ("with a fifth rejected", noisy)):
        false = sum(bool(found(swapped(own, rng))) for _ in range(SHUFFLES))
        print(f"Shuffled by person, {name}: a finding {false}/{SHUFFLES} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    logging.getLogger("padlab").setLevel("ERROR")
    folder = parser.parse_args().data
    skin_by_exposure(folder)
    search_on_real_captures(folder)
