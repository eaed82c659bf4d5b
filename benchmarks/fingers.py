"""How the fingertip finder does on cluttered scenes: python benchmarks/fingers.py [PHOTOS]

Generated fingers of four tones are set, at any angle, before scikit-image's sample photographs.
The same scenes without a finger, and blank walls, must give no box.
"""

import sys
import time

import cv2
import numpy as np
from PIL import Image
from skimage import data

from padlab.data.synthetic import backgrounds
from padlab.data.synthetic.cameras import CAMERAS
from padlab.data.synthetic.fields import field
from padlab.data.synthetic.media import blurred
from padlab.data.synthetic.scene import draw_scene
from padlab.data.synthetic.skin import SKIN_TONES, draw_finger
from padlab.runtime.imaging.boxes import judged_boxes
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FINGER
from padlab.training.fingertips.survey import FoundBoxes, count_misses

SIZE = 384
SCENES = [
    np.asarray(Image.fromarray(picture).convert("RGB"))
    for picture in (
        *(data.astronaut(), data.brick(), data.chelsea(), data.coffee(), data.coins()),
        *(data.grass(), data.gravel(), data.rocket(), data.stereo_motorcycle()[0]),
    )
]


def clutter(rng):
    scene = SCENES[rng.integers(len(SCENES))]
    side = round(min(scene.shape[:2]) * rng.uniform(0.5, 1))
    top, left = (rng.integers(length - side + 1) for length in scene.shape[:2])
    part = cv2.resize(scene[top : top + side, left : left + side], (SIZE, SIZE))
    return blurred(field(part) / 255, rng.uniform(0.4, 3))


def main(photos):
    rng, finder, seconds = np.random.default_rng(0), FINGER.finder().open(), []

    def finding(scene, *given):
        photo = decode_image(CAMERAS[rng.integers(3)].photograph(rng, scene))
        started = time.process_time()
        boxes = judged_boxes(finder.find(photo))
        seconds.append(time.process_time() - started)
        return FoundBoxes("", boxes, given, size=(SIZE, SIZE))

    def skin_coloured_wall():
        wall = backgrounds.wall(rng, SIZE)
        return wall / wall.mean() * field(SKIN_TONES[rng.choice(list(SKIN_TONES))])

    for tone in SKIN_TONES:
        fingers = [draw_finger(rng, tone) for _ in range(5)]
        scenes = (
            draw_scene(rng, fingers[n % 5], SIZE, "indoor", clutter(rng)) for n in range(photos)
        )
        print(f"{tone} finger in clutter: {count_misses([finding(*scene) for scene in scenes])}")
    empty = {
        "clutter alone": lambda: clutter(rng),
        "painted wall": lambda: backgrounds.wall(rng, SIZE),
        "skin-coloured wall": skin_coloured_wall,
        "wood": lambda: backgrounds.wood(rng, SIZE),
    }
    for name, draw in empty.items():
        print(f"{name}: {count_misses([finding(draw()) for _ in range(photos)])}")
    print(f"median processor time: {1000 * np.median(seconds):.0f} ms a photo")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
