"""How the search for copies grows, on generated signatures.

python benchmarks/near_copies.py [--captures 300000]

A third of the generated captures are one run of near-identical frames, a third are unrelated, and
the rest are noisy copies of those. All are shuffled, so their order does not help.
"""

import argparse
import time

import cv2
import numpy as np
import polars as pl

from padlab.data.copies.groups import COPY, with_content_groups
from padlab.data.copies.signatures import SIDE, signatures_of
from padlab.data.samples import Samples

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captures", type=int, default=300_000, help="At least 6,000.")
    growth(parser.parse_args().captures)


if __name__ == "__main__":
    main()
