"""Whether `--balance` narrows the gap of a group that is scarce in training.

    python benchmarks/balance.py DATA [--model lbp]

Training has three webcams of faces/, and three people of phones/. The test has the other two
webcams and the other people. Each of three seeds draws another split.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import padlab


def scarce_set(data, seed):
    rng = np.random.default_rng(seed)
    webcams = padlab.load_samples(data / "faces").to_frame().gather_every(2)
    phones = padlab.load_samples(data / "sites.csv", where={"site": "phones"}).to_frame()
    parts = []
    for kind, rows, unit in (("webcam", webcams, "device"), ("phone", phones, "subject")):
        trained = rng.choice(rows[unit].unique().sort(), 3, replace=False).tolist()
        split = pl.when(pl.col(unit).is_in(trained)).then(pl.lit("train")).otherwise(pl.lit("test"))
        parts.append(
            rows.select(
                "path", "source_root", "label", subject=unit, split=split, kind=pl.lit(kind)
            )
        )
    return pl.concat(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="lbp")
    arguments = parser.parse_args()
    logging.getLogger("padlab").setLevel("ERROR")
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(3):
            samples = scarce_set(arguments.data, seed)
            for balance in (None, "kind"):
                options = {"model": arguments.model, "seed": seed, "by": "kind", "balance": balance}
                out, cache = Path(scratch, f"{seed}-{balance}"), Path(scratch, "cache")
                run = padlab.train(samples, out=out, cache=cache, no_augment=True, **options)
                groups = run.audit.groups["kind"].values
                phone, webcam = (100 * groups[k].acer_pooled.value for k in ("phone", "webcam"))
                print(
                    f"seed {seed}, {'balanced' if balance else 'plain':8}: ACER {phone:.1f}% on "
                    f"phones and {webcam:.1f}% on webcams, a gap of {phone - webcam:.1f} points",
                    flush=True,
                )


if __name__ == "__main__":
    main()
