"""Face detectors on captures that padlab-face was not fitted on, as taken and mildly spoiled.

    python benchmarks/padlab_face.py DATA [--detector NAME_OR_FOLDER ...] [--spoil]

DATA holds field/manifest.csv, sites.csv and open.csv. The test is all of the first, and those sites
of the second that are not in the third. No decision counts as not accepted, in both classes.
`--spoil` also judges simulated changes of each capture with the first detector. Exits 1 on a miss.
"""

import argparse
import sys
from pathlib import Path

import polars as pl
from capture_checks import CHANGES
from timing import judge

import padlab
from padlab.data.samples import file_of
from padlab.metrics.rates import Rate
from padlab.runtime.imaging.decode import decode_image
from padlab.support.errors import CaptureError
from padlab.support.progress import track
from padlab.support.terminal import terminal_table

COVERED = [
    *(f"webcam-4/{number:03}.jpg" for number in (41, 44, 59)),
    *(f"selfies-1/{number}.jpg" for number in (113, 114, 117, 118, 121, 122, 125, 126)),
    "faces/cam-a/live/012.jpg",
]
"""The live captures with a medical mask over the mouth, model-labelled from the pictures."""
TONES = ("dark", "medium", "light")
MILD = ("blur-1", "brightness-50", "brightness-150", "filling", "smoothed", "cool-light", "tilted")
LIMITS = {
    "padlab-face": {"live": 2, **dict.fromkeys(TONES, 4), "flat": 1, "mask": 15},
    "padlab-face-strict": {"live": 10, "flat": 0.5, "mask": 5},
}
"""In per cent."""
MOST_SPOILED_CALLED_ATTACKS = 3

LIVE = (pl.col("label") == "bona_fide") & ~pl.col("path").is_in(COVERED)
FLAT = pl.col("attack_type").is_in(["replay", "print"])
MASK = pl.col("attack_type").is_in(["mask", "cutout"])
ACCEPTED, CALLED_ATTACK = (pl.col("decision") == word for word in ("bona_fide", "attack"))


def test_samples(data):
    field, sites, shipped = (
        padlab.load_samples(data / name).to_frame()
        for name in ("field/manifest.csv", "sites.csv", "open.csv")
    )
    others = sites.join(shipped, on="site", how="anti")
    parts = [field.with_columns(part=pl.lit("field")), others.with_columns(part=pl.lit("sites"))]
    return pl.concat(parts, how="diagonal")


def rate(scores, among, errors):
    rows = scores.filter(among)
    return Rate(rows.filter(errors).height, rows.height)


def live_rates(scores, errors):
    by_tone = {tone: rate(scores, LIVE & (pl.col("tone") == tone), errors) for tone in TONES}
    return {"live": rate(scores, LIVE, errors), **by_tone}


def rates(scores):
    """Live captures that are not accepted, and attacks that are."""
    attacks = {"flat": rate(scores, FLAT, ACCEPTED), "mask": rate(scores, MASK, ACCEPTED)}
    declined = rate(scores, FLAT | MASK, pl.col("decision") == "no_decision")
    return live_rates(scores, ~ACCEPTED) | attacks | {"attacks declined": declined}


def print_table(title, rows):
    header = ["", *next(iter(rows.values()))]
    lines = [[name, *(f"{r.errors}/{r.total}" for r in own.values())] for name, own in rows.items()]
    print(f"\n{title}\n{terminal_table([header, *lines])}", flush=True)


def spoiled_scores(detector, samples):
    def decisions(row):
        image = decode_image(file_of(row))
        try:
            box = detector.regions(image)[0]
        except CaptureError:
            return ["no_decision"] * len(MILD)
        return [detector.check_image(CHANGES[name](image, box)[0]).decision for name in MILD]

    rows = samples.to_dicts()
    found = list(track(detector.classifier.map(decisions, rows), "Spoiling", len(rows)))
    return {
        name: samples.with_columns(decision=pl.Series(own))
        for name, own in zip(MILD, zip(*found, strict=True), strict=True)
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--detector", action="append", help="by default the three ready ones")
    parser.add_argument("--spoil", action="store_true")
    arguments = parser.parse_args()
    samples, names = test_samples(arguments.data), arguments.detector or [*LIMITS, "silent-face"]
    scores = {name: padlab.Detector.load(name).score(samples) for name in names}
    for parts in (["field"], ["sites"], ["field", "sites"]):
        found = {n: rates(own.filter(pl.col("part").is_in(parts))) for n, own in scores.items()}
        print_table(f"Live not accepted, and attacks accepted: {' and '.join(parts)}", found)
    met = [
        judge(f"{name}, {measure}, per cent", 100 * found[name][measure].rate, most=most)
        for name in names
        for measure, most in LIMITS.get(name, {}).items()
    ]
    if arguments.spoil:
        spoiled = spoiled_scores(padlab.Detector.load(names[0]), samples)
        print_table("The same when spoiled", {name: rates(own) for name, own in spoiled.items()})
        called = {name: live_rates(own, CALLED_ATTACK) for name, own in spoiled.items()}
        print_table("Spoiled live captures that are called attacks", called)
        for name, own in called.items():
            worst = 100 * max(rate.rate for rate in own.values())
            met.append(judge(f"{name}, worst tone", worst, most=MOST_SPOILED_CALLED_ATTACKS))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
