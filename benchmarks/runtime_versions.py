"""Whether other versions of ONNX Runtime give a detector's scores.

    pip install --no-deps --target VERSIONS/1.30 "onnxruntime==1.30.*"
    python benchmarks/runtime_versions.py DETECTOR DATA VERSIONS/*

Exits 1 if a supported version changes a decision.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from importlib.metadata import distributions, version
from pathlib import Path

import polars as pl
from timing import processor

from padlab.runtime.versions import is_supported


def scores(detector, data, *first_on_path):
    path = os.pathsep.join(filter(None, [*map(str, first_on_path), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "scores.csv")
        command = [sys.executable, "-m", "padlab", "score", detector, data, "--out", out]
        subprocess.run(
            command, env=os.environ | {"PYTHONPATH": path}, check=True, capture_output=True
        )
        return pl.read_csv(out, columns=["score", "decision"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("detector")
    parser.add_argument("data")
    parser.add_argument("versions", type=Path, nargs="+")
    given, missed = parser.parse_args(), False
    print(f"{processor()}; against ONNX Runtime {version('onnxruntime')}")
    own = scores(given.detector, given.data)
    for folder in given.versions:
        [found] = distributions(path=[str(folder)])
        other = scores(given.detector, given.data, folder)
        changed = (own["decision"] != other["decision"]).sum()
        supported = is_supported(found.version)
        missed |= supported and changed > 0
        print(
            f"{found.version} ({'supported, so none may' if supported else 'not supported'}): "
            f"{changed} of {own.height} decisions change, and scores move by up to "
            f"{(own['score'] - other['score']).abs().max():.2g}",
            flush=True,
        )
    sys.exit(missed)


if __name__ == "__main__":
    main()
