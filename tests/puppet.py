"""A drawn face that turns when it is told to, and a face finder that reads such drawings."""

import cv2
import numpy as np
from warmth import flat, write_warmth

import padlab
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.faces import FaceFinder

HOME = Box(120, 80, 80, 80)
LIVE, DOUBTFUL, ATTACK = 40, -10, -60


def frame(*faces, shade=0):
    """Each face is a box, a turn and a warmth. Its green holds the turn, and the ground's is 0."""
    picture = np.full((240, 320, 3), (100 + shade, 0, 100 + shade), np.uint8)
    for box, turn, warmth in faces:
        x, y, width, height = map(int, box)
        picture[y : y + height, x : x + width] = flat(warmth, width, height)
        picture[y : y + height, x : x + width, 1] = round(70 + 100 * turn)
    return picture


class PuppetFinder(FaceFinder):
    narrowing = 1.0

    def __init__(self):
        pass

    def find(self, image):
        _, _, parts, _ = cv2.connectedComponentsWithStats((image[..., 1] > 0).astype(np.uint8))
        return [Box(*part[:4].tolist()) for part in parts[1:]]

    def landmarks(self, image, face):
        x, y = map(int, face.centre)
        turn = (int(image[y, x, 1]) - 70) / 100
        points = np.array([(-0.5, 0), (0.5, 0), (turn, 0.6), (-0.4, 1.1), (0.4, 1.1)])
        return points * (30 * (self.narrowing if abs(turn) > 0.1 else 1), 30) + (x, y - 15)


def puppet_detector(folder, **options):
    detector = padlab.Detector.load(write_warmth(folder, **options))
    detector.locator.finder = PuppetFinder()
    return detector


class Puppet:
    """A camera that shows a face which obeys each prompt after a delay."""

    def __init__(self, draw=lambda turn, time: frame((HOME, turn, LIVE)), turn=0.3, delay=0.8):
        self.draw, self.delay = draw, delay
        self.turns = {"look": 0.0, "left": turn, "right": -turn, "done": 0.0}
        self.heard = [(-delay, "look")]

    def hear(self, prompt, time):
        if prompt != self.heard[-1][1]:
            self.heard.append((time, prompt))

    def frame(self, time):
        prompt = [own for since, own in self.heard if time >= since + self.delay][-1]
        return self.draw(self.turns[prompt], time)
