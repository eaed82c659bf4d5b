"""What attacks that are labelled live do to padlab-face when it is adapted or calibrated.

    python benchmarks/mislabelled.py DATA --cache DIR [--sets NAME ...]

DATA holds field/manifest.csv and sites.csv. Each case adds mislabelled attacks to a set of live
captures, and counts how many more of the other attacks the result accepts than padlab-face does.
The "tuning" attacks, in field/ and phones/, chose the guard's limits. The "unseen" ones, from the
other sites that padlab-face was not trained on, did not. DIR keeps crops of faces and all features.
"""

import argparse
import logging
import pickle
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from scipy.special import expit

import padlab
from padlab.adapting.calibration.fitting import ScoredCaptures, fit
from padlab.adapting.labels import FEWEST_OF_A_CLASS, among, review_labels
from padlab.data.file_facts import with_files_examined
from padlab.graphs.heads import head_of
from padlab.metrics.thresholds import OperatingPoint
from padlab.ready import padlab_face
from padlab.runs.adapting import adapt
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runs.train import make_job
from padlab.scoring.rows import check_rows
from padlab.support.progress import log

COLUMNS = ("path", "label", "attack_type", "subject", "site")
UNSEEN_SITES = ("cam-a", "cam-c", "cam-d", "cam-e", "masks")
LIVE, ATTACK = pl.col("label") == "bona_fide", pl.col("label") == "attack"
NARROW = pl.col("score").is_between(expit(-5), 0.5)
START, HEAD = padlab_face.card().spec.threshold, padlab_face.head_statistics().head()
BPCER = "bpcer=0.05"


def listed(manifest):
    rows = pl.read_csv(manifest).select(COLUMNS)
    return rows.with_columns(path=f"{manifest.parent.resolve()}/" + pl.col("path"))


def dimmed(rows, folder):
    """Simulate a dim room: 640 pixels, 60% brightness, and noise of 4 grey levels."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder.resolve() / f"{number}.jpg" for number in range(rows.height)]
    for number, (source, path) in enumerate(zip(rows["path"], paths, strict=True)):
        image = Image.open(source).convert("RGB")
        image.thumbnail((640, 640))
        noise = np.random.default_rng(number).normal(0, 4, (image.height, image.width, 1))
        pixels = (0.6 * np.asarray(image) + noise).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(path, quality=90)
    return rows.with_columns(path=pl.Series(map(str, paths)), part=pl.lit("dim"))


def scored_captures(data, cache):
    """Return every capture that padlab-face gives a score, with the classifier's outputs."""
    stored = cache / "outputs.pickle"
    if not stored.exists():
        sites = listed(data / "sites.csv")
        phones = sites.filter(site="phones").with_columns(part=pl.lit("phones"))
        parts = [
            listed(data / "field/manifest.csv").with_columns(part=pl.lit("field")),
            phones,
            dimmed(phones.filter(LIVE), cache / "dim"),
            sites.filter(pl.col("site").is_in(UNSEEN_SITES)).with_columns(part=pl.lit("unseen")),
        ]
        table = with_files_examined(padlab.load_samples(pl.concat(parts))).table
        judge = padlab.Detector.load(threads=1).for_choosing_threshold()
        outputs = check_rows(judge, table, "Scoring", lambda _, own: own.outputs, embed=True)
        stored.write_bytes(pickle.dumps((table, outputs)))
    table, outputs = pickle.loads(stored.read_bytes())
    scores = pl.Series([HEAD.score(own) if own else None for own in outputs])
    return table.with_columns(score=scores).with_row_index("number").drop_nulls("score"), outputs


def sets_of(table):
    """Return the correctly labelled sets that a user might adapt on."""
    phones = table.filter(LIVE, part="phones")
    easy = table.filter(ATTACK, pl.col("score") < expit(-6), part="phones")
    return {
        "phones": phones,
        "half-phones": phones.gather_every(2),
        "dim-phones": table.filter(part="dim"),
        "field": table.filter(LIVE, part="field").gather_every(3),
        "phones+attacks": pl.concat([phones, easy.sample(20, seed=0)]),
        "phones+6-attacks": pl.concat([phones, easy.sample(20, seed=0).head(6)]),
        "unseen": table.filter(LIVE, part="unseen").gather_every(3),
    }


def slips_of(table, rows):
    """Return the attacks to mislabel: drawn at random, or those nearest below the threshold."""
    parts = ["unseen"] if "unseen" in rows["part"] else ["field", "phones"]
    attacks = table.filter(ATTACK, pl.col("part").is_in(parts)).join(rows, on="number", how="anti")
    rejected = attacks.filter(pl.col("score") < START.value).sort("score", descending=True)
    own_site = attacks.filter(pl.col("site").is_in(rows["site"].to_list()))
    lowest_narrow = own_site.filter(NARROW).sort("score")
    return {
        "none": attacks.clear(),
        "1 narrow": lowest_narrow.head(1),
        "3 narrow": lowest_narrow.head(3),
        "15 nearest": rejected.head(15),
        "15 random": own_site.sample(15, seed=1),
    }


def run(rows, outputs, cache, **options):
    samples = padlab.load_samples(rows.select(COLUMNS))
    setup = set_up_run(RunSettings(no_test=True, **options), samples)
    detector = adapt(*make_job(setup, None, cache, cache)).exported.detector
    return head_of(detector.classifier), detector.spec.threshold.value


def calibrate(rows, outputs, cache, *, operating_point=None, refit_head=False):
    """Do what `padlab.calibrate` does once it has scored the captures."""
    review = review_labels(rows, START, checked=False)
    used = rows.filter(~among(review.left_out))
    captures = ScoredCaptures(used, [outputs[number] for number in used["number"]])
    point = OperatingPoint.parse(
        operating_point or ("eer" if review.attacks >= FEWEST_OF_A_CLASS else BPCER)
    )
    fitted = fit(captures, point, HEAD if refit_head else None, review)
    return fitted.head or HEAD, fitted.guarded.required().value


METHODS = {
    "run": (run, {}),
    f"run {BPCER}": (run, {"operating_point": BPCER}),
    "calibrate": (calibrate, {}),
    "calibrate --refit-head": (calibrate, {"refit_head": True}),
}


def more_accepted(rows, outputs, head, threshold):
    after = sum(head.score(outputs[number]) >= threshold for number in rows["number"])
    return f"{after - (rows['score'] >= START.value).sum():+d} of {rows.height}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", help="the sets to adapt on; the default is all")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    arguments = parser.parse_args()
    table, outputs = scored_captures(arguments.data, arguments.cache)
    log.setLevel(logging.ERROR)
    sets = sets_of(table)
    print("set,mislabelled,method,threshold,tuning attacks,unseen attacks,own live,others' live")
    for name in arguments.sets or sets:
        for slip, wrong in slips_of(table, sets[name]).items():
            as_live = wrong.with_columns(label=pl.lit("bona_fide"), attack_type=pl.lit(None, str))
            rows = pl.concat([sets[name], as_live])
            others = table.join(rows, on="number", how="anti")
            counted = (
                others.filter(ATTACK, pl.col("part") != "unseen"),
                others.filter(ATTACK, part="unseen"),
                sets[name].filter(LIVE),
                others.filter(LIVE, ~pl.col("subject").is_in(sets[name]["subject"].to_list())),
            )
            for method in arguments.methods:
                adapted, options = METHODS[method]
                if "refit_head" in options and rows.filter(ATTACK).height < FEWEST_OF_A_CLASS:
                    continue
                try:
                    head, threshold = adapted(rows, outputs, arguments.cache, **options)
                except padlab.PadlabError as error:
                    print(f"{name},{slip},{method},stopped: {error}", flush=True)
                    continue
                cells = [more_accepted(own, outputs, head, threshold) for own in counted]
                print(name, slip, method, f"{threshold:.3g}", *cells, sep=",", flush=True)


if __name__ == "__main__":
    main()
