"""What the default detector costs, as ratios within one run. Use a quiet machine.

    python benchmarks/default_cost.py SITES.csv DETECTORS

DETECTORS is the --out folder of default_detector.py, for its `dino` and `clip-fast`. The weights
must be downloaded already. Exits 1 if a target is missed.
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
from speed import THREADS, build, judge, medians


def seconds_of(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "padlab", *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites", type=Path)
    parser.add_argument("detectors", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        training = seconds_of("run", arguments.sites, "--no-test", "--out", run)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        scoring = seconds_of("score", run, arguments.sites, "--out", Path(scratch, "scores.csv"))
        print(f"padlab run --no-test: {training:.0f} s; padlab score: {scoring:.0f} s")
        met = [
            judge("times as long", training / scoring, most=8),
            judge("GB", peak / (1e9 if sys.platform == "darwin" else 1e6), most=4),
        ]
        folders = {"clip": run} | {
            name: arguments.detectors / name for name in ("dino", "clip-fast")
        }
        detectors = {n: padlab.Detector.load(f, threads=THREADS) for n, f in folders.items()}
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
