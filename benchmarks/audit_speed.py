"""Time `padlab audit --json` against `bob pad metrics -e` on the same synthetic scores.

    python benchmarks/audit_speed.py --bob PATH/TO/bob [--rows 1000000] [--scale 10]

Exits 1 if a target is missed. bob.pad.base needs a virtual environment of its own:

    pip install bob.pad.base==6.0.1 "scikit-learn<1.5" "scipy<1.14" "numpy<2" "pandas~=2.2" \\
        "setuptools<80"
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import judge, measure, processor

SUBJECTS = 1500
LEAST_SPEED_UP = 15
MOST_BYTES = 1e9
MOST_GROWTH = 1.5
"""Times the growth in rows."""


def write_scores(folder: Path, rows: int, groups: int, for_bob: bool) -> None:
    import numpy as np
    import polars as pl

    for seed, split in enumerate(("dev", "test")):
        rng = np.random.default_rng(seed)
        subject, kind = rng.integers(SUBJECTS, size=rows), rng.integers(6, size=rows)
        live = kind >= 3
        noise = rng.standard_normal(SUBJECTS)[subject] + rng.standard_normal(rows)
        score = 1 / (1 + np.exp(-noise / np.sqrt(2) - np.where(live, 1.6, -1.6 + 0.1 * kind)))
        table = pl.DataFrame({"person": subject, "live": live, "score": score}).select(
            path=pl.format(split + "/{}/{}.jpg", "person", pl.int_range(pl.len())),
            label=pl.when("live").then(pl.lit("bona_fide")).otherwise(pl.lit("attack")),
            attack_type=pl.Series(["print", "replay", "mask", None, None, None]).gather(kind),
            subject=pl.format(split + "-{}", "person"),
            group=pl.format("group-{}", pl.col("person") % groups),
            score="score",
        )
        table.write_csv(folder / f"{split}.csv")
        if for_bob:
            table.select(
                "attack_type",
                "score",
                claimed_id="subject",
                test_label="path",
                is_bonafide=pl.Series(["False", "True"]).gather(live.astype(int)),
            ).write_csv(folder / f"bob-{split}.csv")


def prepare(folder: Path, rows: int, *, groups: int = 3, for_bob: bool = False) -> None:
    # A child starts with its parent's peak memory, so this process must stay small.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_scores, folder, rows, groups, for_bob).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bob", type=Path, help="the bob command; without it, padlab alone")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in dev, and again in test")
    parser.add_argument("--scale", type=int, default=10, help="1 skips the larger run")
    options, missed = parser.parse_args(), []
    print(processor())
    audit = [sys.executable, "-m", "padlab", "audit", "test.csv", "--dev", "dev.csv"]
    audit += ["--by", "group", "--json"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder, options.rows, for_bob=bool(options.bob))
        runs = [measure(audit, folder) for _ in range(3)]
        seconds, peak = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
        print(f"padlab, {options.rows:,} rows twice: {seconds:.2f} s, {peak / 1e6:.0f} MB")
        if peak > MOST_BYTES:
            missed.append("memory")
        if options.bob:
            bob = [str(options.bob.absolute()), "pad", "metrics", "-e"]
            theirs, their_peak, table = measure([*bob, "bob-dev.csv", "bob-test.csv"], folder)
            print(f"bob.pad: {theirs:.2f} s, {their_peak / 1e6:.0f} MB")
            if not judge("times as fast", theirs / seconds, least=LEAST_SPEED_UP):
                missed.append("speed")
            bpcer = json.loads(runs[0][2])["overall"]["bpcer"]
            if f"({bpcer['errors']}/{bpcer['total']})" not in table:
                missed.append("the same BPCER counts as bob.pad")
        if options.scale > 1:
            prepare(folder, options.rows * options.scale)
            larger, peak, _ = measure(audit, folder)
            print(
                f"padlab, {options.scale} times the rows: {larger:.2f} s "
                f"({larger / seconds:.1f} times as long), {peak / 1e6:.0f} MB"
            )
            if larger / seconds > MOST_GROWTH * options.scale:
                missed.append("linear growth")
    print("Missed: " + ", ".join(missed) if missed else "All targets met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
