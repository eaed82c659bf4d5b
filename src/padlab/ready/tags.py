"""Tagging what a face shows, such as glasses, by comparing its picture with text descriptions.

It uses padlab-face's copy of CLIP. scripts/fit_tags.py writes the descriptions' vectors.
"""

import numpy as np
import onnx
from numpy.typing import NDArray
from safetensors.numpy import load_file

from padlab.ready import clip, padlab_face
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import View, crop_view
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.preparation import view_input
from padlab.support.sessions import open_session
from padlab.tables.columns import TAGS

TAGS_FILE = padlab_face.FOLDER / "tags.safetensors"
_HEAD_AND_HAT = View(scale=1.7, size=clip.SIDE)


class Projector:
    """A projector computes a face's vector in the space that CLIP shares with text.

    It is safe to share between threads.
    """

    def __init__(self) -> None:
        model = onnx.load_model_from_string(padlab_face.graph("int8"))
        model.graph.output.append(onnx.ValueInfoProto(name=clip.PROJECTION))
        self._session = open_session(model.SerializeToString())

    def project(self, image: Pixels, face: Box) -> NDArray[np.float32]:
        inputs = {view_input(0): crop_view(image, face, _HEAD_AND_HAT)[None]}
        return np.asarray(self._session.run([clip.PROJECTION], inputs)[0][0])


def likeness(vector: NDArray[np.float32], descriptions: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the log-mean-exp of CLIP's logits for these descriptions."""
    summed = np.logaddexp.reduce(vector @ descriptions.T, axis=-1)
    return np.asarray(summed - np.log(len(descriptions)), np.float64)


class Tagger(Projector):
    def __init__(self) -> None:
        super().__init__()
        self._numbers = load_file(TAGS_FILE)

    def tags(self, image: Pixels, face: Box) -> dict[str, str]:
        vector, numbers = self.project(image, face), self._numbers
        leads = {
            tag: likeness(vector, numbers[f"{tag}.yes"]) - likeness(vector, numbers[f"{tag}.no"])
            for tag in TAGS
        }
        return {tag: "yes" if leads[tag] > numbers[f"{tag}.least"] else "no" for tag in TAGS}
