"""Following one face from frame to frame, and cutting it out of a frame with nobody else in it."""

import io
import math
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import window
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.faces import FaceFinder
from padlab.sessions.state import Followed

_FURTHEST_MOVE = 0.75
"""How far a face may move and grow between two frames, as `_distance` measures it."""
_CROP_SCALE, _SHOWN_SCALE = 1.6, 1.2
_LONGEST_SIDE = 512
_GREY = 128


def main_face(faces: Sequence[Box], image: Pixels) -> Box:
    """Return the face of the person who is using the camera, which is large and central."""
    middle = image.shape[1] / 2, image.shape[0] / 2
    return max(faces, key=lambda face: face.height - math.dist(face.centre, middle) / 4)


def same_face(followed: Followed, faces: Sequence[Box]) -> Box | None:
    """Return the face that continues the followed one, or None if that is out of view.

    A face that is nearer to where someone else was is theirs, even if the followed face is gone.
    """
    own = [
        face
        for face in faces
        if _distance(followed.box, face)
        < min([_FURTHEST_MOVE, *(_distance(other, face) for other in followed.others)])
    ]
    return min(own, key=lambda face: _distance(followed.box, face), default=None)


def face_alone(image: Pixels, face: Box, others: Sequence[Box], finder: FaceFinder) -> bytes:
    """Return a JPEG of the face, in which its surroundings and every other face are grey.

    A face matcher then cannot pick up a victim's photo that is held beside the face, or on it.
    """
    left, top, side, _ = window(image.shape[1], image.shape[0], face, _CROP_SCALE)
    crop = image[top : top + side, left : left + side]
    own, *rest = (box._replace(x=box.x - left, y=box.y - top) for box in (face, *others))
    # A search of the crop finds faces that were too small for the search of the whole frame.
    rest += [box for box in finder.find(crop) if _distance(own, box) > _FURTHEST_MOVE / 2]
    shown = np.zeros(crop.shape[:2], np.uint8)
    oval = own.centre, (_SHOWN_SCALE * own.width, _SHOWN_SCALE * own.height), 0
    cv2.ellipse(shown, oval, (1,), cv2.FILLED)
    for box in rest:
        cv2.rectangle(shown, [round(length) for length in box], (0,), cv2.FILLED)
    picture = Image.fromarray(np.where(shown[..., None], crop, np.uint8(_GREY)))
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _distance(before: Box, after: Box) -> float:
    """Return how far a box has moved, in heights of itself, together with how much it has grown."""
    moved = math.dist(before.centre, after.centre) / max(before.height, 1)
    return math.hypot(moved, 1.5 * math.log(max(after.height, 1) / max(before.height, 1)))
