"""Fit the numbers that padlab-face ships, and write them into the package.

    pip install open_clip_torch
    python scripts/fit_padlab_face.py DATA/open.csv --cache DIR

The manifest needs a `site` column, and may list only captures whose terms let the numbers be passed
on. It takes about ten minutes on two cores. DIR then holds crops of the faces and their features.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import open_clip
import polars as pl
import torch
from safetensors.numpy import save
from scipy.special import expit, logit

import padlab
from padlab.export.precision import sample_rows
from padlab.graphs.quantisation import repeatable
from padlab.metrics.thresholds import OperatingPoint
from padlab.ready import clip, padlab_face
from padlab.ready.face_graph import face_graph
from padlab.ready.names import DEFAULT_DETECTOR, STRICT_DETECTOR
from padlab.runs.packaging import training_summary
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runs.train import make_job
from padlab.runtime.checking.checks import possible_checks
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.bars import PURE_BLACK
from padlab.runtime.spec import CLASSIFIER_FILE, DetectorSpec, StoredDetector, Threshold
from padlab.scoring.rows import check_rows
from padlab.scoring.thresholds import threshold_from_scores
from padlab.support.files import bytes_digest, write_file
from padlab.support.pins import CLIP_NOTICE
from padlab.tables.columns import DIGEST, FOLD
from padlab.training.probe.examples import PADLAB_FACE, Examples
from padlab.training.probe.features import CachingClassifier
from padlab.training.probe.heads import head_statistics

MASKS = (
    "a person wearing a realistic latex mask",
    "a person wearing a hyper-realistic silicone mask",
    "a person wearing a paper mask of a face with holes for the eyes",
    "a person holding a cut-out photo of a face in front of their own face",
    "a mannequin head",
    "a wax figure of a person",
    "a person wearing a plastic mask of a human face",
    "a cardboard cut-out of a person",
)
COVERED = (
    "a person wearing a surgical mask over their mouth and nose",
    "a person wearing a medical face mask",
    "a person wearing a black cloth face mask",
    "a person wearing an N95 respirator",
)
# Naming the ways in which live people look keeps CLIP from taking any of them for a mask.
UNCOVERED = (
    "a selfie of a person",
    "a webcam photo of a person",
    "a photo of a real person's face",
    "a portrait of a person",
    "a passport photo of a person",
    "a person wearing a headscarf",
    "a woman wearing a hijab",
    "a man wearing a turban",
    "a person wearing a hat",
    "a person wearing a hood",
    "a man with a beard",
    "a person wearing glasses",
    "a person wearing sunglasses",
    "a person wearing make-up",
    "a person touching their face with a hand",
    "a selfie of a person with dark skin",
    "a selfie of a person with light skin",
    "a selfie of an old person",
    "a person in a dark room",
    "a blurry photo of a person",
)
NOTICE = (
    "The fitted numbers derive from HaGRID (Kapitanov et al.), and carry its terms: credit it, and "
    f"pass on any adaptation under the same terms. {CLIP_NOTICE}"
)

BPCER = {DEFAULT_DETECTOR: 0.015, STRICT_DETECTOR: 0.075}
"""On sites that were left out. The capture checks turn away a few more live people."""
GATE_SHARE = 1 / 3
"""Of those rejections, the share that the test for masks may cause."""
SHRINKAGE = 1.0
CLEAR_ATTACK_LOG_ODDS = -10
OBSERVED_CAPTURES_A_SITE = 7
CLIP_TEMPERATURE = 100


def prompt_numbers(weights):
    model = open_clip.create_model("ViT-B-16-quickgelu", pretrained=str(weights)).eval()

    def vectors(prompts):
        with torch.no_grad():
            tokens = open_clip.get_tokenizer("ViT-B-16")(list(prompts))
            return CLIP_TEMPERATURE * model.encode_text(tokens, normalize=True).numpy()

    return {
        "gate.weight": vectors(UNCOVERED + COVERED).mean(axis=0) - vectors(MASKS).mean(axis=0),
        "gate.bias": np.zeros(1),
        "prompts.covered": vectors(COVERED),
        "prompts.uncovered": vectors(UNCOVERED),
    }


def int8_numbers(weights, examples):
    shuffled = sample_rows(examples.rows, examples.rows.height)
    rows = shuffled.group_by("site", "label", maintain_order=True).head(OBSERVED_CAPTURES_A_SITE)
    captures = [examples.of(row)[0].inputs() for row in rows.to_dicts()]
    return repeatable.measure(clip.image_tower(weights), captures)


def head_numbers(weight, bias):
    return {"head.weight": weight, "head.bias": np.array([bias])}


def in_float32(numbers):
    return {name: np.ascontiguousarray(values, np.float32) for name, values in numbers.items()}


def left_out_scores(detector, rows, fold_heads):
    """The log odds of the head that was fitted without each capture's site, and the gate's."""

    def keep(row, result):
        head = fold_heads[int(row[FOLD])]
        logits = [float(head.logits(own.embedding)) for own in result.outputs]
        return min(logits, default=None), min((o.ceiling for o in result.outputs), default=None)

    scores = check_rows(detector.for_choosing_threshold(), rows, "Scoring", keep, embed=True)
    return rows.hstack(pl.DataFrame(scores, {"head": float, "gate": float}, orient="row"))


def threshold_of(scores, log_odds, bpcer):
    table = scores.with_columns(score=1 / (1 + (-log_odds).exp()))
    source = "{} open captures, each scored without its site"
    return threshold_from_scores(table, OperatingPoint("bpcer", bpcer), source)


def gate_scale(scores):
    """The line that takes the gate's scores to the head's scale, at both thresholds."""

    def points(column, share):
        return [
            logit(threshold_of(scores, pl.col(column), share * b).value) for b in BPCER.values()
        ]

    return np.polyfit(points("gate", GATE_SHARE), points("head", 1 - GATE_SHARE), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for crops and features")
    arguments = parser.parse_args()
    samples = padlab.load_samples(arguments.manifest)
    setup = set_up_run(RunSettings(model="clip", no_test=True), samples)
    setup, job = make_job(setup, None, arguments.cache, arguments.cache)
    examples, weights = Examples(job, PADLAB_FACE), padlab_face.clip_weights()

    numbers = prompt_numbers(weights) | int8_numbers(weights, examples)
    numbers = in_float32(numbers | head_numbers(np.zeros(clip.WIDTH), 0))
    graph = face_graph(weights, numbers, "int8")
    classifier = CachingClassifier(graph, job.cache.folder)
    whole, *folds = (
        replace(e, shrinkage=SHRINKAGE) for e in head_statistics(examples, classifier.embed)
    )

    spec = DetectorSpec(
        **dict(setup.preparation),
        model=DEFAULT_DETECTOR,
        modality="face",
        precision="int8",
        finder=setup.finder.kind,
        threshold=Threshold(value=0.5, operating_point="eer", chosen_on="nothing yet"),
        checks=possible_checks(finds_faces=True, is_padlab_face=True),
        limits=CheckLimits(black_bar=PURE_BLACK, clear_attack=expit(CLEAR_ATTACK_LOG_ODDS)),
        taught=training_summary(job.train, examples.attack_families),
        notice=NOTICE,
    )
    detector = padlab.Detector(StoredDetector(spec, graph, setup.finder), classifier=classifier)
    scores = left_out_scores(detector, job.train, [evidence.head() for evidence in folds])
    slope, intercept = gate_scale(scores)
    log_odds = pl.min_horizontal("head", slope * pl.col("gate") + intercept)
    offset = -logit(threshold_of(scores, log_odds, BPCER[DEFAULT_DETECTOR]).value)
    thresholds = {name: threshold_of(scores, log_odds + offset, b) for name, b in BPCER.items()}
    thresholds[DEFAULT_DETECTOR] = thresholds[DEFAULT_DETECTOR].model_copy(update={"value": 0.5})

    evidence = replace(whole, offset=offset)
    head = evidence.head()
    numbers |= head_numbers(head.weight, head.bias)
    numbers |= {"gate.weight": slope * numbers["gate.weight"], "gate.bias": [intercept + offset]}
    numbers = in_float32(numbers)
    files = {CLASSIFIER_FILE: bytes_digest(face_graph(weights, numbers, "int8"))}
    card = padlab_face.Card(
        spec=spec.model_copy(update={"threshold": thresholds[DEFAULT_DETECTOR], "files": files}),
        thresholds=thresholds,
        captures=sorted(set(setup.samples.table[DIGEST])),
    )
    write_file(padlab_face.FOLDER / padlab_face.CARD_FILE, card.model_dump_json(indent=1) + "\n")
    write_file(padlab_face.FOLDER / padlab_face.NETWORK_FILE, save(numbers))
    write_file(padlab_face.FOLDER / padlab_face.SUMS_FILE, save(evidence.packed()))

    print(f"The gate's slope is {slope:.2f}, and the log odds move by {offset:.2f}.")
    for name, threshold in thresholds.items():
        accepted = (log_odds + offset >= logit(threshold.value)).fill_null(False).sum()
        counts = scores.group_by("site", "label").agg(accepted.alias("accepted"), pl.len())
        print(f"{name} at {threshold.value:.4g}, with each site left out:")
        print(counts.sort("label", "site").write_csv())


if __name__ == "__main__":
    main()
