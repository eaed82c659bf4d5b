"""Write the vectors by which `padlab.describe` tags headwear, glasses, facial hair and masks.

    pip install open_clip_torch
    python scripts/fit_tags.py DATA/open.csv

Each tag compares a face with descriptions that have the feature, and with others that lack it.
The least lead for "yes" was chosen by looking at the ranked faces of HaGRID and the US Congress.
"""

import argparse
from contextlib import suppress
from pathlib import Path

import numpy as np
import open_clip
import torch
from safetensors.numpy import save

import padlab
from padlab.data.samples import file_of
from padlab.graphs.discriminant import ClassSums, fit_discriminant
from padlab.ready import padlab_face
from padlab.ready.tags import TAGS_FILE, Projector, likeness
from padlab.runtime.imaging.decode import decode_image
from padlab.support.cores import parallel_map
from padlab.support.errors import CaptureError
from padlab.support.files import write_file

CLIP_TEMPERATURE = 100
SITES = ("hagrid", "congress")


def each(sentence, *things):
    return [sentence.format(thing) for thing in things]


WEARING, WITH = "a photo of a person wearing {}", "a photo of a person with {}"
TAGS = {  # The descriptions for "yes", those for "no", and the least lead.
    "headwear": (
        each(
            f"{WEARING} on their head",
            *("a hat", "a cap", "a beanie", "a headscarf", "a hijab", "a turban", "a hood"),
            "a helmet",
        ),
        each(
            WITH,
            *("short hair", "long hair", "curly hair", "a bald head", "dark hair", "blond hair"),
            *("grey hair", "their hair tied back", "braided hair", "glasses", "headphones"),
            *("a medical face mask", "a beard"),
        ),
        1.2,
    ),
    "glasses": (
        each(WEARING, "glasses", "sunglasses", "eyeglasses"),
        [
            *each("a {} of a person", "photo", "selfie", "portrait"),
            "a photo of a person's face",
            *each(WITH, "a beard"),
            *each(WEARING, "a hat", "a medical face mask"),
        ],
        1.0,
    ),
    "facial_hair": (
        each(WITH, "a beard", "a moustache", "a goatee", "a full beard"),
        [
            *each("a photo of a {}", "clean-shaven person", "clean-shaven man", "woman", "person"),
            *each(WEARING, "glasses", "a medical face mask"),
        ],
        0.8,
    ),
    "face_covering": (
        each(
            "a person wearing {}",
            *("a surgical mask over their mouth and nose", "a medical face mask"),
            *("a black cloth face mask", "an N95 respirator"),
        ),
        [
            *each("a {} of a person", "selfie", "webcam photo", "portrait", "blurry photo"),
            *each("a person {}", "wearing a headscarf", "wearing glasses", "in a dark room"),
            *("a photo of a real person's face", "a man with a beard"),
            "a person touching their face with a hand",
        ],
        2.5,
    ),
}


def face_vectors(manifest):
    detector, projector = padlab.Detector.load(), Projector()

    def vector(row):
        with suppress(CaptureError):
            image = decode_image(file_of(row))
            return projector.project(image, detector.regions(image)[0])

    rows = padlab.load_samples(manifest, where={"site": SITES}).table.to_dicts()
    return np.array([own for own in parallel_map(vector, rows) if own is not None])


def refitted(numbers, tag, faces):
    """A discriminant between the faces that the descriptions are surest of.

    It finds more glasses than the descriptions do. For headwear it learnt dark skin instead, and
    for facial hair it learnt men, so those tags keep their descriptions.
    """
    leads = likeness(faces, numbers[f"{tag}.yes"]) - likeness(faces, numbers[f"{tag}.no"])
    sides = faces[leads > numbers[f"{tag}.least"]], faces[leads < 0]
    head = fit_discriminant(*(ClassSums.of(own, np.ones(len(own))) for own in sides), shrinkage=3)
    fitted = {"yes": [head.weight], "no": [0 * head.weight], "least": [-head.bias]}
    return {f"{tag}.{part}": values for part, values in fitted.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifest", type=Path)
    manifest = parser.parse_args().manifest
    weights = str(padlab_face.clip_weights())
    model = open_clip.create_model("ViT-B-16-quickgelu", pretrained=weights).eval()
    numbers = {}
    for tag, (yes, no, least) in TAGS.items():
        numbers[f"{tag}.least"] = np.array([least])
        for part, sentences in (("yes", yes), ("no", no)):
            with torch.no_grad():
                vectors = model.encode_text(open_clip.tokenize(sentences), normalize=True)
            numbers[f"{tag}.{part}"] = CLIP_TEMPERATURE * vectors.numpy()
    numbers |= refitted(numbers, "glasses", face_vectors(manifest))
    write_file(TAGS_FILE, save({name: np.array(own, np.float32) for name, own in numbers.items()}))


if __name__ == "__main__":
    main()
