"""The face detectors on sites that they have not seen.

    python benchmarks/default_detector.py SITES.csv --out DIR [--model NAME]

SITES.csv needs a `site` column. For each model, one `padlab run --no-test` on all of it gives the
deployed graph and fills the feature cache. Each site is then held out in turn: padlab's splitter,
trainer and threshold rule run on the other sites, reading their features from that cache. So the
folds share one int8 graph, whose rounding was fitted to a few unlabelled captures of every site.
Finished runs in DIR are kept, so give a new one after changing the code. Exits 1 on a miss.
"""

import argparse
import sys
from pathlib import Path

import polars as pl

import padlab
from padlab.data.file_facts import with_files_examined
from padlab.data.splitting.folds import dev_rows
from padlab.data.splitting.splits import SplitRule, split_samples
from padlab.metrics.rates import Rate, percent
from padlab.metrics.thresholds import OperatingPoint
from padlab.runs.folder import RunFolder
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runs.train import make_job
from padlab.runtime.folder import read_detector
from padlab.runtime.imaging.crops import CUT_SCALE
from padlab.runtime.spec import WITHOUT_ATTACKS
from padlab.scoring.rows import check_rows
from padlab.scoring.thresholds import threshold_from_scores
from padlab.support.terminal import terminal_table
from padlab.training.probe.examples import Examples
from padlab.training.probe.features import CachingClassifier
from padlab.training.probe.heads import fit_heads

MODELS = ("clip", "clip-fast", "dino", "dino-fast", "silent-face")
KINDS = ("replay", "print", "mask")
TARGETS = {
    "clip": {"EER": 0.03, "replay": 0.01, "print": 0.05, "mask": 0.25, "not accepted": 0.03},
    "clip, cut": {"EER": 0.08},
    "clip, live only": {"EER": 0.05},
    "clip-fast": {"EER": 0.08},
}


class Shared:
    """One model's deployed graph, and every capture's embeddings under it."""

    def __init__(self, model, samples, out):
        self.model, self.samples, self.folder = model, samples, out / model
        if not RunFolder(self.folder).finished:
            padlab.train(samples, out=self.folder, model=model, no_test=True)
        stored = read_detector(self.folder)
        [cache] = RunFolder(self.folder).cache.iterdir()
        self.classifier = CachingClassifier(stored.classifier, cache)
        detector = padlab.Detector(stored, classifier=self.classifier)
        print(f"{model} is deployed in {stored.spec.precision}")
        self.whole, self.cut = (
            dict(check_rows(detector, samples.table, "Embedding", by_path, embed=True, cut_to=cut))
            for cut in (None, CUT_SCALE)
        )

    def held_out(self, site, *, live_only):
        """The site's captures with their scores, whole and cut, and the threshold from the rest."""
        table = self.samples.table
        tested = table.filter(site=site)
        others = table.filter(pl.col("site") != site)
        others = others.filter(label="bona_fide") if live_only else others
        split = split_samples(self.samples.changed(others), SplitRule(no_test=True))
        setup = set_up_run(RunSettings(model=self.model), split)
        job = make_job(setup, None, self.folder, RunFolder(self.folder).cache)[1]
        head, *fold_heads = fit_heads(Examples(job), self.classifier.embed)
        dev = dev_rows(setup.samples.table)
        dev = scored(dev, self.whole, [fold_heads[int(fold)] for fold in dev["dev_fold"]])
        point = OperatingPoint.parse(WITHOUT_ATTACKS if live_only else "eer")
        threshold = threshold_from_scores(dev, point, "").value
        return [
            scored(tested, embeddings, [head] * tested.height).with_columns(threshold=threshold)
            for embeddings in (self.whole, self.cut)
        ]


def by_path(row, result):
    return row["path"], result.outputs


def scored(rows, embeddings, heads):
    pairs = zip(heads, (embeddings[path] for path in rows["path"]), strict=True)
    scores = [head.score(regions) if regions else None for head, regions in pairs]
    return rows.with_columns(score=pl.Series(scores, dtype=pl.Float64))


def each_site_held_out(model, samples, out):
    if model == "silent-face":
        scores = padlab.Detector.load(model).score(samples)
        return {model: scores.with_columns(threshold=0.5)}
    shared, sites = Shared(model, samples, out), samples.table["site"].unique().sort()
    whole, cut = zip(*(shared.held_out(site, live_only=False) for site in sites), strict=True)
    live = [shared.held_out(site, live_only=True)[0] for site in sites]
    parts = {model: whole, f"{model}, cut": cut, f"{model}, live only": live}
    return {name: pl.concat(tables) for name, tables in parts.items()}


def figures(scores):
    """No decision counts against a live capture, and is left out of the attacks' rates."""
    scores = scores.with_columns(accepted=(pl.col("score") >= pl.col("threshold")).fill_null(False))
    live, attacks = (scores.filter(label=label) for label in ("bona_fide", "attack"))
    both = live["score"].count() and attacks["score"].count()
    found = {"EER": padlab.metrics.eer(live["score"], attacks["score"]) if both else None}
    for kind in KINDS:
        own = attacks.filter(attack_type=kind).drop_nulls("score")
        found[kind] = Rate(own["accepted"].sum(), own.height)
    return found | {
        "not accepted": Rate((~live["accepted"]).sum(), live.height),
        "no decision": Rate(scores["score"].null_count(), scores.height),
    }


def table_of(named_scores):
    rows = [
        (name, percent(found.pop("EER")), *map(str, found.values()))
        for name, scores in named_scores.items()
        for found in [figures(scores)]
    ]
    header = (
        "",
        "EER",
        *(f"{kind}s accepted" for kind in KINDS),
        "live not accepted",
        "no decision",
    )
    return terminal_table([header, *rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the runs")
    parser.add_argument("--model", choices=MODELS, action="append", help="by default all")
    arguments = parser.parse_args()
    samples, results, missed = with_files_examined(padlab.load_samples(arguments.sites)), {}, []
    for model in arguments.model or MODELS:
        results |= each_site_held_out(model, samples, arguments.out)
        by_site = results[model].sort("site").partition_by("site", as_dict=True)
        print(
            f"\n{model}\n{table_of({site: rows for (site,), rows in by_site.items()})}", flush=True
        )
    print(f"\nPooled over the sites\n{table_of(results)}\n")
    for name in (name for name in TARGETS if name in results):
        found = figures(results[name])
        for measure, most in TARGETS[name].items():
            value = found[measure] if measure == "EER" else found[measure].rate
            missed += [f"{name} {measure}"] * (value > most)
            print(f"{name}, {measure}: {value:.1%}, at most {most:.0%}")
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
