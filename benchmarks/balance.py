"""Whether `--balance` narrows the gap of a group that is scarce in training.

    python benchmarks/balance.py DATA [--model lbp]

Of real faces, training has three webcams of faces/ and three people of phones/. The test has the
other two webcams and the other people. Of synthetic fingers, training has 40 people on one camera
and 3 on another, and the test has 20 more people on both. Each seed draws another set.
"""

import argparse
import itertools
import logging
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import padlab
from padlab.data.synthetic import write_finger_set


def real_faces(data, seed):
    rng = np.random.default_rng(seed)
    webcams = padlab.load_samples(data / "faces").to_frame().gather_every(2)
    phones = padlab.load_samples(data / "sites.csv", where={"site": "phones"}).to_frame()
    parts = []
    for kind, rows, unit in (("common", webcams, "device"), ("scarce", phones, "subject")):
        trained = rng.choice(rows[unit].unique().sort(), 3, replace=False).tolist()
        split = pl.when(pl.col(unit).is_in(trained)).then(pl.lit("train")).otherwise(pl.lit("test"))
        parts.append(
            rows.select(
                "path", "source_root", "label", subject=unit, split=split, kind=pl.lit(kind)
            )
        )
    return pl.concat(parts)


def synthetic_fingers(folder, seed):
    manifest = write_finger_set(folder, subjects=60, cameras=3, seed=seed, size=224)
    rows = padlab.load_samples(manifest, where={"device": ["camera-1", "camera-3"]}).to_frame()
    number, is_scarce = pl.col("subject").str.slice(1).cast(int), pl.col("device") == "camera-3"
    return rows.filter(~is_scarce | (number <= 3) | (number > 40)).with_columns(
        split=pl.when(number > 40).then(pl.lit("test")).otherwise(pl.lit("train")),
        kind=pl.when(is_scarce).then(pl.lit("scarce")).otherwise(pl.lit("common")),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="lbp")
    arguments = parser.parse_args()
    logging.getLogger("padlab").setLevel("ERROR")
    with tempfile.TemporaryDirectory() as scratch:
        for name, seed in itertools.product(("synthetic fingers", "real faces"), range(3)):
            options = {"model": arguments.model, "seed": seed, "by": "kind", "no_augment": True}
            if name == "real faces":
                samples = real_faces(arguments.data, seed)
            else:
                samples = synthetic_fingers(Path(scratch, f"fingers-{seed}"), seed)
                options |= {"modality": "finger", "roi": "none"}
            for balance in (None, "kind"):
                out, cache = Path(scratch, f"{name}-{seed}-{balance}"), Path(scratch, "cache")
                run = padlab.train(samples, out=out, cache=cache, balance=balance, **options)
                groups = run.audit.groups["kind"].values
                scarce, common = (100 * groups[k].acer_pooled.value for k in ("scarce", "common"))
                print(
                    f"{name}, seed {seed}, {'balanced' if balance else 'plain':8}: ACER "
                    f"{scarce:.1f}% for the scarce group and {common:.1f}% for the other",
                    flush=True,
                )


if __name__ == "__main__":
    main()
