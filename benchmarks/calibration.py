"""What calibration from 20 bona fide captures does, on a score table with a `site` column.

python benchmarks/calibration.py DETECTOR SCORES.csv
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from padlab.adapting.labels import review_labels
from padlab.adapting.lowering import guarded_threshold
from padlab.metrics.thresholds import OperatingPoint
from padlab.runtime.folder import read_detector
from padlab.support.errors import PadlabError
from padlab.tables.columns import DIGEST, with_optional_columns

CAPTURES, DRAWS, POINT = 20, 100, OperatingPoint("bpcer", 0.05)


def main(detector: str, scores: str) -> None:
    old = read_detector(Path(detector)).spec.threshold
    table = pl.read_csv(scores, infer_schema_length=None).drop_nulls("score")
    table = with_optional_columns(table.with_columns(pl.col("path").alias(DIGEST)))
    print("Mean BPCER on the site's other live captures / APCER. A refusal keeps the original.")
    print(f"{'site':10}{'original':>16}{'lowest score':>16}{'calibrate':>16}  refused")
    for (site,), rows in table.group_by("site", maintain_order=True):
        live, attacks = rows.filter(label="bona_fide"), rows.filter(label="attack")["score"]
        if live.height <= CAPTURES:
            continue
        rates, refused = [], 0
        for seed in range(DRAWS):
            drawn = live[np.random.default_rng(seed).permutation(live.height)]
            used, rest = drawn[:CAPTURES], drawn[CAPTURES:]["score"]
            try:
                review = review_labels(used, old, checked=False)
                new = guarded_threshold(used, POINT, "", review, new_head=False).required().value
            except PadlabError:
                new, refused = old.value, refused + 1
            thresholds = (old.value, used["score"].min(), new)
            rates.append([[(rest < t).mean(), (attacks >= t).mean()] for t in thresholds])
        means = np.array(rates, float).mean(axis=0)
        cells = [f"{bpcer:.1%} / {apcer:.1%}".replace("nan%", "-") for bpcer, apcer in means]
        print(f"{site:10}{''.join(f'{cell:>16}' for cell in cells)}  {refused / DRAWS:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
