import numpy as np
import pytest
from helpers import SHARED, needs_shared
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

from padlab.data.synthetic import backgrounds
from padlab.data.synthetic.cameras import CAMERAS
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FINGER
from padlab.training.fingertips.survey import overlap

find = FINGER.finder().open().find
LIGHT, DARK = (235, 190, 170), (70, 45, 35)


def with_finger(photo, colour, width, tip, angle=0):
    """A plain capsule, drawn with none of the generator's code, and its top joint's box."""
    x, y = tip
    masks = []
    for length in (1.7 * width, 3 * max(photo.size)):
        mask = Image.new("L", photo.size)
        draw = ImageDraw.Draw(mask)
        draw.ellipse((x - width / 2, y, x + width / 2, y + width), fill=255)
        draw.rectangle((x - width / 2, y + width / 2, x + width / 2, y + length), fill=255)
        masks.append(mask.rotate(angle))
    left, top, right, bottom = masks[0].getbbox()
    photo = photo.copy()
    photo.paste(colour, mask=masks[1].filter(ImageFilter.GaussianBlur(1)))
    return photo, Box(left, top, right - left, bottom - top)


@pytest.mark.parametrize("colour", [LIGHT, DARK])
@pytest.mark.parametrize("angle", [0, 50, 160, 277])
@pytest.mark.parametrize("scene", [data.coffee, data.astronaut])
def test_any_tone_and_direction_before_a_real_busy_scene(scene, angle, colour, request):
    if (scene, angle, colour) == (data.coffee, 0, LIGHT):
        reason = "a known limit: the tip lies on a cup of its own colour, whose rim is taken for it"
        request.applymarker(pytest.mark.xfail(reason=reason))
    behind = Image.fromarray(scene()).resize((400, 400)).filter(ImageFilter.GaussianBlur(1.5))
    photo, expected = with_finger(behind, colour, 100, (200, 80), angle)
    (box,) = find(np.asarray(photo))
    assert overlap(box, expected) > 0.7


def test_boxes_are_in_pixels_of_the_full_photo():
    photo, expected = with_finger(Image.new("RGB", (1500, 3000), "grey"), LIGHT, 500, (600, 900))
    (box,) = find(np.asarray(photo))
    assert overlap(box, expected) > 0.85


def test_a_second_finger_is_found_too():
    photo, first = with_finger(Image.new("RGB", (500, 400), "#889"), LIGHT, 100, (130, 60))
    photo, second = with_finger(photo, DARK, 90, (340, 120))
    left, right = sorted(find(np.asarray(photo)))
    assert min(overlap(left, first), overlap(right, second)) > 0.8


def test_a_greyscale_finger_is_found_and_a_green_one_is_not():
    wall = Image.new("RGB", (300, 400), "#444")
    assert len(find(np.asarray(with_finger(wall, "#bbb", 100, (150, 80))[0]))) == 1
    assert find(np.asarray(with_finger(wall, "#3c4", 100, (150, 80))[0])) == []


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["paint", "skin", "wood"])
def test_a_blank_wall_gives_no_box(kind, seed):
    rng = np.random.default_rng(seed)
    wall = (backgrounds.wood if kind == "wood" else backgrounds.wall)(rng, 320)
    if kind == "skin":
        wall *= np.float32((LIGHT, DARK)[seed % 2]) / 255 / wall.mean()
    assert find(decode_image(CAMERAS[seed].photograph(rng, wall))) == []


@pytest.mark.parametrize("scene", [data.astronaut, data.coins, data.chelsea, data.rocket])
def test_a_scene_without_a_finger_gives_no_box(scene):
    assert find(np.asarray(Image.fromarray(scene()).convert("RGB"))) == []


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 30), (30, 30), (25, 2000)])
@pytest.mark.parametrize("level", [0, 255])
def test_degenerate_pictures_give_no_box(shape, level):
    assert find(np.full((*shape, 3), level, np.uint8)) == []


@needs_shared
def test_real_photos_give_the_same_top_joint_when_turned():
    paths = sorted((SHARED / "fingers").glob("*.jpg"))
    assert len(paths) == 16
    for number, path in enumerate(paths):
        photo = decode_image(path)
        (box,) = find(photo)
        # These fingers point up, and are about a third of the frame wide.
        assert 0.28 < box.width / 1280 < 0.5 and 1.4 < box.height / box.width < 1.9
        assert box.y / 1280 < 0.3
        turns = 1 + number % 2
        for _ in range(turns):
            box = Box(box.y, 1280 - box.x - box.width, box.height, box.width)
        (turned,) = find(np.ascontiguousarray(np.rot90(photo, turns)))
        assert overlap(turned, box) > 0.8
