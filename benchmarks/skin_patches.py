"""Can simulated attacks stand in for real ones? python benchmarks/skin_patches.py DATA/sites.csv

No real attack on a finger is public, so this uses patches of cheek and forehead that are as large
as a fingertip. A head learns from live patches and from prints and screens that are simulated from
them. It is tested on the real prints and screens of a person whom it has not seen, for each person
in turn. For comparison, a second head learns from the real attacks.
"""

import sys

import numpy as np
import torch
from sklearn.metrics import roc_curve

import padlab
from padlab.data.samples import file_of
from padlab.data.synthetic import media
from padlab.data.synthetic.recapture import RECAPTURES, STRENGTHS
from padlab.graphs.discriminant import ClassSums, fit_discriminant
from padlab.models.model import BuildOptions
from padlab.models.registry import find_model
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.imaging.crops import View, crop_view, cut
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FACE, FINGER
from padlab.training.probe.heads import shrinkage_for

VIEW = View(scale=1, size=224)
SIDE = 0.42
"""A fingertip's crop is about 26 mm high, and a person's eyes are about 63 mm apart."""


def patches(image, finder):
    faces = judged_boxes(finder.find(image))
    if not faces:
        return []
    points = finder.landmarks(image, faces[0])
    eyes, mouth, across = points[:2], points[3:], points[1] - points[0]
    cheeks = 0.45 * eyes + 0.55 * mouth + np.outer([-0.17, 0.17], across)
    forehead = eyes.mean(axis=0) + 0.55 * (eyes - mouth).mean(axis=0)
    side = SIDE * np.linalg.norm(across)
    return [Box(*(centre - side / 2), side, side) for centre in (*cheeks, forehead)]


def simulated(patch, kind, rng):
    """Return a print or a screen from each of padlab's two simulators.

    They are made at the patch's own resolution, since no real attack can show finer detail.
    """
    scene, medium = media.as_float_image(patch), {"print": media.in_ink, "screen": media.on_screen}
    close = RECAPTURES[kind](rng, scene, rng.uniform(*STRENGTHS))
    distant = media.recaptured(scene, medium[kind], rng)
    return {"close": media.photographed(close, rng), "distant": media.photographed(distant, rng)}


def examples(table):
    """Yield each patch's pixels, its kind, its person and the number of its photo."""
    rng, finder, sides = np.random.default_rng(0), FACE.finder().open(), []
    for number, row in enumerate(table.to_dicts()):
        image = decode_image(file_of(row))
        for box in patches(image, finder):
            kinds = {row["attack_type"] or "live": cut(image, box, 1)}
            if "live" in kinds:
                kinds |= simulated(kinds["live"], ("print", "screen")[len(sides) % 2], rng)
            sides.append(box.width)
            for kind, patch in kinds.items():
                yield crop_view(patch, None, VIEW), kind, row["subject"], number
    print(f"{len(sides)} real patches, with a median side of {np.median(sides):.0f} pixels")


def embedded(name, pictures):
    model = find_model(name)
    network = model.build(BuildOptions(model.prepared(FINGER, None))).eval()
    with torch.inference_mode():
        batches = torch.tensor(pictures).permute(0, 3, 1, 2).split(8)
        return torch.cat([network(batch / 255) for batch in batches]).numpy()


def equal_error_rate(is_live, scores):
    accepted_attacks, accepted_live, _ = roc_curve(is_live, scores, drop_intermediate=False)
    return np.maximum(accepted_attacks, 1 - accepted_live).min()


def report(title, scores, kinds, people, photos):
    def rate(rows):
        return equal_error_rate(kinds[rows] == "live", scores[rows])

    def of(*wanted):
        return np.flatnonzero(np.isin(kinds, ["live", *wanted]))

    real, rng, names = of("print", "replay"), np.random.default_rng(0), np.unique(people)
    draws = (rng.choice(names, len(names)) for _ in range(500))
    rates = [rate(np.concatenate([real[people[real] == own] for own in drawn])) for drawn in draws]
    by_photo = [real[photos[real] == photo] for photo in np.unique(photos)]
    pooled = equal_error_rate(
        [kinds[rows[0]] == "live" for rows in by_photo], [scores[rows].mean() for rows in by_photo]
    )
    print(
        f"{title}: EER {rate(real):.1%} (95% interval {np.percentile(rates, 2.5):.0%} to "
        f"{np.percentile(rates, 97.5):.0%}); prints {rate(of('print')):.1%}; screens "
        f"{rate(of('replay')):.1%}; by a photo's mean score {pooled:.1%}; on simulated attacks "
        f"{rate(of('close', 'distant')):.1%}",
        flush=True,
    )


def main(manifest):
    table = padlab.load_samples(manifest, where={"site": "phones"}).table
    pictures, kinds, people, photos = map(np.array, zip(*examples(table), strict=True))
    for name in ("dino", "clip"):
        embeddings = embedded(name, pictures)
        for attacks in (("close", "distant"), ("close",), ("distant",), ("print", "replay")):
            scores = np.zeros(len(kinds))
            for person in np.unique(people):
                classes = [np.isin(kinds, own) & (people != person) for own in ("live", attacks)]
                sums = [ClassSums.of(embeddings[rows], np.ones(rows.sum())) for rows in classes]
                head = fit_discriminant(*sums, shrinkage_for(table))
                scores[people == person] = head.logits(embeddings[people == person])
            report(f"{name}, trained on {' and '.join(attacks)}", scores, kinds, people, photos)


if __name__ == "__main__":
    main(sys.argv[1])
