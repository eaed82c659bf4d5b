"""What `clip` costs, as ratios within one run. Use a quiet machine.

    python benchmarks/default_cost.py SITES.csv --out DIR

It times a new run from scratch in DIR/clip, and trains `dino` and `clip-fast` beside it unless they
are there. default_detector.py can then use the same DIR. The weights must be downloaded already.
Exits 1 if a target is missed.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import padlab  # isort: skip (it turns off ONNX Runtime's telemetry)

import torch
from speed import THREADS, build
from timing import judge, medians


def seconds_of(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "padlab", *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    arguments = parser.parse_args()
    runs = {name: arguments.out / name for name in ("clip", "dino", "clip-fast")}
    if runs["clip"].exists():
        parser.error(f"{runs['clip']} exists, and its cache would shorten the run")
    training = seconds_of(
        "run", arguments.sites, "--no-test", "--from-scratch", "--out", runs["clip"]
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    with tempfile.TemporaryDirectory() as scratch:
        scores = Path(scratch, "scores.csv")
        scoring = seconds_of("score", runs["clip"], arguments.sites, "--out", scores)
    print(f"padlab run --no-test: {training:.0f} s; padlab score: {scoring:.0f} s")
    met = [
        judge("times as long", training / scoring, most=8),
        judge("GB", peak / (1e9 if sys.platform == "darwin" else 1e6), most=4),
    ]
    for name, run in runs.items():
        if not run.exists():
            seconds_of("run", arguments.sites, "--no-test", "--model", name, "--out", run)
    detectors = {name: padlab.Detector.load(run, threads=THREADS) for name, run in runs.items()}
    first = padlab.load_samples(arguments.sites).table.row(0, named=True)
    photo = Path(first["source_root"], first["path"]).read_bytes()
    calls = {name: partial(detector.check, photo) for name, detector in detectors.items()}
    torch.set_num_threads(THREADS)
    with torch.inference_mode():
        ms = medians(calls | {"eager": partial(build("clip"), torch.rand(1, 3, 224, 224))})
    print(
        "A whole check, or one eager pass of clip: "
        + ", ".join(f"{n} {t:.1f} ms" for n, t in ms.items())
    )
    met.append(judge("clip, times as fast as eager", ms["eager"] / ms["clip"], least=2.5))
    met.append(judge("clip-fast, share of dino's time", ms["clip-fast"] / ms["dino"], most=1))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
