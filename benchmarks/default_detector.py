"""The default detector and dino-fast on cameras that they have not seen.

    python benchmarks/default_detector.py FACES.csv LONDON.csv --out DIR

FACES.csv needs a `device` column, and LONDON.csv, of live portraits, an `ethnicity` column. Every
figure comes from a detector that `padlab run` exported. Finished runs in DIR are kept, so give a
new one after changing the code. Exits 1 if a target is missed.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import polars as pl

import padlab
from padlab.data.captures import with_digests
from padlab.data.samples import file_of
from padlab.data.sources import load_samples
from padlab.imaging.crops import CUT_SCALE, cut
from padlab.imaging.decode import decode_image
from padlab.metrics.curves import error_curve
from padlab.metrics.rates import Rate
from padlab.models.cost import measure
from padlab.report.terminal import print_audit
from padlab.runs.folder import RunFolder
from padlab.tables.columns import DIGEST
from padlab.tables.read import read_table
from padlab.tables.write import write_table

MOST_ERRORS = {"dino": 0.02, "dino-fast": 0.05}
MOST_CUT_EER, MOST_CUT_APCER = 0.10, 0.15
MOST_PORTRAITS_REJECTED, MOST_GMAC, MOST_SECONDS = 2, 8, 360

missed = []


def check(name, text, value, most):
    verdict = "" if most is None else f" (at most {most:g}: {'met' if value <= most else 'MISSED'})"
    print(f"{name}: {text}{verdict}", flush=True)
    if most is not None and value > most:
        missed.append(name)


def train(faces, out, name, **settings):
    if not RunFolder(out / name).finished:
        padlab.train(faces, out=out / name, cache=out / "cache", **settings)
    return out / name


def read_scores(path):
    return read_table(path, expect=("score",)).frame["label", "score", "decision"]


def rates(scores):
    """APCER, BPCER and EER, counting each detector's own decisions."""
    answered = scores.filter(pl.col("decision") != "no_decision")
    attacks, live = (answered.filter(label=label) for label in ("attack", "bona_fide"))
    wrong = pl.col("decision") != pl.col("label")
    curve = error_curve(*(rows["score"].cast(float).to_numpy() for rows in (live, attacks)))
    return *(Rate(rows.filter(wrong).height, rows.height) for rows in (attacks, live)), curve.eer


def cut_scores(folder, rows, shape):
    """As `padlab score --roi none` on frames cut to their largest face."""
    finding, whole = (padlab.Detector.load(folder, roi=roi) for roi in ("auto", "none"))

    def check_cut(row):
        image = decode_image(file_of(row))
        if not finding.finder.find(image):
            return row["label"], None, "no_decision"
        result = whole.check_pixels(cut(image, finding.regions(image)[0], CUT_SCALE, shape))
        return row["label"], result.score, result.decision

    schema = {"label": pl.String, "score": pl.Float64, "decision": pl.String}
    return pl.DataFrame(
        list(whole.classifier.map(check_cut, rows.to_dicts())), schema, orient="row"
    )


def each_camera_held_out(model, faces, out):
    table = load_samples(faces).table
    whole, cuts = [], {"square": [], "box": []} if model == "dino" else {"square": []}
    for camera in table["device"].unique().sort(descending=True):
        cold, started = not (out / "cache").exists(), time.perf_counter()
        folder = train(faces, out, f"{model}-{camera}", model=model, hold_out=(f"device={camera}",))
        if cold:
            report_cost(model, time.perf_counter() - started)
        whole.append(read_scores(folder / "scores-test.csv"))
        for shape, scores in cuts.items():
            path = out / f"{folder.name}-{shape}.csv"
            if not path.exists():
                write_table(cut_scores(folder, table.filter(device=camera), shape), path)
            scores.append(read_scores(path))
        precision = padlab.Detector.load(folder).spec.precision
        for name, scores in (("whole", whole[-1]), ("cut", cuts["square"][-1])):
            apcer, bpcer, _ = rates(scores)
            print(f"  {camera}, {precision}, {name}: APCER {apcer}, BPCER {bpcer}", flush=True)

    pooled = pl.concat(whole)
    apcer, bpcer, eer = rates(pooled)
    check(f"{model} APCER", apcer, apcer.rate, MOST_ERRORS[model])
    check(f"{model} BPCER", bpcer, bpcer.rate, MOST_ERRORS[model])
    print(f"{model} EER: {eer:.1%}; no decision: {pooled.filter(decision='no_decision').height}")
    for shape, scores in cuts.items():
        apcer, bpcer, eer = rates(pl.concat(scores))
        name, bound = f"{model}, cut to a {shape},", model == "dino"
        check(f"{name} EER", f"{eer:.1%}", eer, MOST_CUT_EER if bound else None)
        check(f"{name} APCER", apcer, apcer.rate, MOST_CUT_APCER if bound else None)
        print(f"{name} BPCER: {bpcer}", flush=True)


def report_cost(model, seconds):
    """Of the first run, which has nothing to share."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    busy = usage.ru_utime + usage.ru_stime
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    text = f"{seconds:.0f} s, {busy:.0f} s of processor time, {gigabytes:.1f} GB"
    check(f"{model} run from an empty cache", text, seconds, MOST_SECONDS)


def live_portraits(model, faces, london, out):
    detector = padlab.Detector.load(train(faces, out, f"{model}-all", model=model, no_test=True))
    portraits = with_digests(load_samples(london)).table
    assert not set(portraits[DIGEST]) & set(detector.fitted), "the portraits were trained on"
    scores = detector.score(london)
    write_table(scores, out / f"{model}-portraits.csv")
    refused = Rate(scores.filter(pl.col("decision") != "bona_fide").height, scores.height)
    most = MOST_PORTRAITS_REJECTED if model == "dino" else None
    check(f"{model} live portraits not accepted", refused, refused.errors, most)
    print_audit(padlab.audit(scores, threshold=detector.spec.threshold.value, by=["ethnicity"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", type=Path)
    parser.add_argument("london", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    parser.add_argument("--model", choices=MOST_ERRORS, action="append", help="by default both")
    arguments = parser.parse_args()
    for model in arguments.model or MOST_ERRORS:
        gmac = measure(model).gmac
        check(f"{model} GMAC", f"{gmac:.2f}", gmac, MOST_GMAC if model == "dino" else None)
        each_camera_held_out(model, arguments.faces, arguments.out)
        live_portraits(model, arguments.faces, arguments.london, arguments.out)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
