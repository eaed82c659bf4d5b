"""Fit padlab-face's quick look, and write it into the package. Run fit_padlab_face.py first.

    python scripts/fit_quick_look.py DATA/open.csv --cache DIR

The quick look's head is padlab-face's own, plus a ridge regression on what that head gets wrong at
the smaller size. The test for masks reads lower at that size. It is not raised to make up for that,
since the data has no real mask on which to check such a change.

The band of doubt covers every score at which a ready detector decides something, from the floor
below which an attack is clear to the strict threshold. At each end it reaches further, by the
standard deviation of the quick look's error on sites that were left out.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save
from scipy.special import logit
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import padlab
from padlab.graphs.heads import LinearHead
from padlab.ready import clip, padlab_face
from padlab.ready.face_graph import face_graph
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runs.train import make_job
from padlab.runtime.classifier import Classifier
from padlab.runtime.quick_look import QuickLook
from padlab.runtime.spec import CLASSIFIER_FILE
from padlab.support.files import bytes_digest, write_file
from padlab.support.progress import track
from padlab.training.probe.examples import PADLAB_FACE, Examples

SIZE, EXAMPLES, EXAMPLES_A_LIVE_CAPTURE, SHRINKAGE = 160, 2000, 2, 3.0


def training_examples(manifest, cache):
    setup = set_up_run(RunSettings(model="clip", no_test=True), padlab.load_samples(manifest))
    setup, job = make_job(setup, None, cache, cache)
    return setup, job, Examples(job, PADLAB_FACE)


def unfitted_numbers(weights):
    """Return CLIP's position embeddings resized for the quick look, and a head of zeros."""
    with safe_open(weights, "np") as file:
        positions = file.get_tensor("visual.positional_embedding")
    grid = torch.tensor(positions[1:]).T.unflatten(1, (clip.SIDE // clip.PATCH, -1))[None]
    small = torch.nn.functional.interpolate(grid, SIZE // clip.PATCH, mode="bicubic")
    return {
        "quick.positions": np.concatenate([positions[:1], small[0].flatten(1).T.numpy()]),
        "quick.weight": np.zeros(clip.WIDTH),
        "quick.bias": np.zeros(1),
    }


def in_float32(numbers):
    return {name: np.ascontiguousarray(values, np.float32) for name, values in numbers.items()}


def sampled(examples):
    """Draw from all the examples of the few real attacks, and from some of each live capture's."""
    rng, pool = np.random.default_rng(0), []
    for row in examples.rows.iter_rows(named=True):
        own = examples.of(row)
        if row["label"] == "bona_fide":
            own = [own[n] for n in rng.permutation(len(own))[:EXAMPLES_A_LIVE_CAPTURE]]
        pool += own
    return [pool[n] for n in np.random.default_rng(1).permutation(len(pool))[:EXAMPLES]]


def both_looks(graph, examples):
    classifier, quick = Classifier(graph), QuickLook(size=SIZE, doubt=(0, 0), uncovered=0)

    def looks(example):
        [(name, [crop])] = example.inputs().items()
        return [classifier.run({name: own[None]}) for own in (crop, quick.reduced(crop))]

    return zip(*track(classifier.map(looks, examples), "Looking", len(examples)), strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="a folder for crops")
    arguments = parser.parse_args()
    examples = sampled(training_examples(arguments.manifest, arguments.cache)[-1])
    weights, network = padlab_face.clip_weights(), padlab_face.FOLDER / padlab_face.NETWORK_FILE
    numbers = in_float32(load_file(network) | unfitted_numbers(weights))
    full, quick = both_looks(face_graph(weights, numbers, "int8"), examples)

    def column(looks, name):
        return np.array([getattr(own, name) for own in looks])

    head = LinearHead(numbers["head.weight"], numbers["head.bias"].item())
    embeddings = column(quick, "embedding")
    wanted, scale = head.logits(column(full, "embedding")), embeddings.std(axis=0)
    features, errors = embeddings / scale, wanted - head.logits(embeddings)
    ridge, sites = Ridge(SHRINKAGE * EXAMPLES), [example.fold for example in examples]
    left_out = cross_val_predict(ridge, features, errors, groups=sites, cv=LeaveOneGroupOut())
    margin = np.std(left_out - errors)
    covered_margin = np.std(column(full, "covered") - column(quick, "covered"))
    ridge.fit(features, errors)
    numbers["quick.weight"] = head.weight + ridge.coef_ / scale
    numbers["quick.bias"] = [head.bias + ridge.intercept_]
    numbers = in_float32(numbers)

    card = padlab_face.card()
    limits, strictest = card.spec.limits, max(own.value for own in card.thresholds.values())
    look = QuickLook(
        size=SIZE,
        doubt=np.round([logit(limits.clear_attack) - margin, logit(strictest) + margin], 1),
        uncovered=round(limits.covered - covered_margin, 1),
    )
    files = {CLASSIFIER_FILE: bytes_digest(face_graph(weights, numbers, "int8"))}
    card.spec = card.spec.model_copy(update={"quick_look": look, "files": files})
    write_file(padlab_face.FOLDER / padlab_face.CARD_FILE, card.model_dump_json(indent=1) + "\n")
    write_file(network, save(numbers))
    print(f"With each site left out, the error has a standard deviation of {margin:.2f}: {look}")


if __name__ == "__main__":
    main()
