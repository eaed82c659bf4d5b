"""How the search for copies grows, on generated signatures, and what it adds to reading files.

python benchmarks/near_copies.py [--captures 300000] [--files FOLDER]

A third of the generated captures are one run of near-identical frames, a third are unrelated, and
the rest are noisy copies of those. All are shuffled, so their order does not help.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
import polars as pl

from padlab.cores import parallel_map, usable_cores
from padlab.data.captures import capture_digest, identified
from padlab.data.copies.groups import COPY, with_content_groups
from padlab.data.copies.signatures import SIDE, signatures_of
from padlab.data.samples import Samples
from padlab.imaging.decode import IMAGE_SUFFIXES, decode_thumbnail
from padlab.tables.columns import ROOT

BATCH = 250


def generated(batches):
    """Signatures as batches × (run, original, copy) × BATCH."""
    rng = np.random.default_rng(0)

    def scenes(count):
        small = rng.uniform(60, 200, (count, 24, 24)).astype(np.float32)
        return np.array([cv2.resize(picture, (SIDE, SIDE)) for picture in small])

    def noisy(pictures):
        noise = rng.integers(-2, 3, (BATCH, SIDE, SIDE), np.int8)
        return signatures_of((pictures + noise).astype(np.uint8))

    still = scenes(1)
    originals = (scenes(BATCH) for _ in range(batches))
    return np.array([[noisy(still), noisy(some), noisy(some)] for some in originals])


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def growth(captures):
    everything, first = generated(captures // (3 * BATCH)), None
    for share in (8, 4, 2, 1):
        signatures = everything[: len(everything) // share].ravel()
        names = np.random.default_rng(0).permutation(len(signatures)).astype(str)
        table = Samples(pl.DataFrame({"path": names, "label": "attack"}), "generated").table
        grouped, took = timed(with_content_groups, table, signatures)
        run, originals, copies = (
            grouped[COPY].cast(int).to_numpy().reshape(-1, 3, BATCH).swapaxes(0, 1)
        )
        each = took / len(signatures)
        first = first or each
        print(
            f"{len(signatures):,} captures: {took:.1f} s, {each / first:.2f} times the first for "
            f"each capture. Copies missed: {(originals != copies).sum()}. Falsely tied: "
            f"{originals.size - len(np.unique(originals))}. Run groups: {len(np.unique(run))}."
        )


def cost(folder):
    files = sorted(f for f in folder.resolve().rglob("*") if f.suffix.lower() in IMAGE_SUFFIXES)
    table = pl.DataFrame({"path": [str(file) for file in files], ROOT: "/", "label": "attack"})

    def read():
        return list(parallel_map(lambda f: (capture_digest(f), decode_thumbnail(f, SIDE)), files))

    floor = min(timed(read)[1] for _ in range(3))
    whole = min(timed(identified, Samples(table, "files"))[1] for _ in range(3))
    print(
        f"{len(files):,} files on {usable_cores()} cores: hashing and thumbnails {floor:.2f} s, "
        f"with the search {whole:.2f} s ({whole / floor:.2f} times)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captures", type=int, default=300_000, help="At least 6,000.")
    parser.add_argument("--files", type=Path, help="Time this folder's pictures instead.")
    options = parser.parse_args()
    if options.files:
        cost(options.files)
    else:
        growth(options.captures)


if __name__ == "__main__":
    main()
