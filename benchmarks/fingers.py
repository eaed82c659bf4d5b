"""How a fingertip finder does on scenes that are new to it.

    python benchmarks/fingers.py [--finder FINDER] [--photos FOLDER] [--count 50]
    python benchmarks/fingers.py --photos FOLDER --count 3 --write CAPTURES

Generated fingers of four tones are set, at any angle, before scikit-image's sample photographs.
The same scenes without a finger, and blank walls, must give no box.

Real photos of one finger are shifted, turned and rescaled, except those that the finder was trained
on. The true box follows the outline that the default finder gives the unchanged photo, so check
those with `padlab roi show` first. With --write, such views are saved for benchmarks/portable.py,
each as it is and as a simulated print and screen.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from skimage import data

from padlab.data.samples import file_of
from padlab.data.sources import load_samples
from padlab.data.synthetic import backgrounds
from padlab.data.synthetic.cameras import CAMERAS
from padlab.data.synthetic.fields import field
from padlab.data.synthetic.media import (
    as_float_image,
    as_pixels,
    blurred,
    in_ink,
    on_screen,
    recaptured,
)
from padlab.data.synthetic.scene import draw_scene
from padlab.data.synthetic.skin import SKIN_TONES, draw_finger
from padlab.runtime.fitted import capture_digest
from padlab.runtime.imaging.boxes import judged_boxes
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.fingertips.by_outline import OutlineFinder, box_around
from padlab.runtime.imaging.fingertips.folder import read_finder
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


def moved(photo, outline, rng):
    """Turn a photo by any angle, and put it anywhere in a frame at 35 to 110% of its size."""
    frame = rng.permutation([960, rng.choice([960, 720, 540])])
    zoom = rng.uniform(0.35, 1.1) * frame.min() / min(photo.shape[:2])
    pose = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
    points = outline @ pose[:, :2].T
    pose[:, 2] = (frame - np.ptp(points, axis=0)) * rng.random(2) - points.min(axis=0)
    border = int(rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT]))
    view = cv2.warpAffine(photo, pose, frame.tolist(), borderMode=border)
    return view, box_around(points + pose[:, 2])


def on_real_photos(finder, folder, seen, views):
    rng, findings = np.random.default_rng(0), []
    files = [file_of(row) for row in load_samples(folder, labelled=False).table.to_dicts()]
    unseen = [file for file in files if capture_digest(file) not in seen]
    for photo in map(decode_image, unseen):
        [outline] = OutlineFinder().outlines(photo)
        for view, box in (moved(photo, outline, rng) for _ in range(views)):
            findings.append(FoundBoxes("", judged_boxes(finder.find(view)), [box], size=(1, 1)))
    extra = sum(len(finding.boxes) > 1 for finding in findings)
    print(f"{len(unseen)} real photos, moved: {count_misses(findings)}; a second box in {extra}")


def write_captures(folder, out, views):
    rng = np.random.default_rng(1)
    for row in load_samples(folder, labelled=False).table.to_dicts():
        photo = decode_image(file_of(row))
        [outline] = OutlineFinder().outlines(photo)
        for kind, medium in {"live": None, "print": in_ink, "screen": on_screen}.items():
            (out / kind).mkdir(parents=True, exist_ok=True)
            for number in range(views):
                view = as_float_image(moved(photo, outline, rng)[0])
                pixels = as_pixels(recaptured(view, medium, rng) if medium else view)
                name = f"{file_of(row).stem}-{number}.jpg"
                Image.fromarray(pixels).save(out / kind / name, quality=92)


def on_generated_scenes(finder, photos):
    rng, seconds = np.random.default_rng(0), []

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
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--finder", type=Path)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--count", type=int, default=50, help="scenes of a kind, or views a photo")
    parser.add_argument("--write", type=Path)
    arguments = parser.parse_args()
    if arguments.write:
        write_captures(arguments.photos, arguments.write, arguments.count)
        parser.exit()
    opened = FINGER.finder(arguments.finder).open()
    if arguments.photos:
        seen = read_finder(arguments.finder)[1].captures if arguments.finder else []
        on_real_photos(opened, arguments.photos, seen, arguments.count)
    on_generated_scenes(opened, arguments.count)
