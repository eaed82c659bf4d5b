"""A stand-in finder, and pictures with a warm or a cold patch wherever it finds a face."""

from warmth import flat

from padlab.runtime.imaging.boxes import Box

LARGE, SMALL = Box(10, 20, 60, 60), Box(110, 30, 20, 20)


class FixedFinder:
    missing = "no face found"

    def __init__(self, *boxes):
        self.boxes = list(boxes or [LARGE])

    def find(self, image):
        return self.boxes if image.max() > 40 else []


def two_faces(large, small):
    picture = flat(0, 160, 120)
    for (x, y, width, height), warmth in ((LARGE, large), (SMALL, small)):
        picture[y : y + height, x : x + width] = flat(warmth, width, height)
    return picture
