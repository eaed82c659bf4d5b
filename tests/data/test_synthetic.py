import io
from collections import Counter

import numpy as np
import pytest
from helpers import raises, read_rows
from PIL import Image

from padlab.data.synthetic import write_finger_set
from padlab.data.synthetic.cameras import CAMERAS


def contents(manifest):
    return [(manifest.parent / row["path"]).read_bytes() for row in read_rows(manifest)]


def test_the_seed_alone_decides_the_photos(tmp_path):
    def generate(name, seed):
        return contents(write_finger_set(tmp_path / name, subjects=1, seed=seed, size=48))

    first = generate("a", 1)
    assert first == generate("b", 1)
    assert len(set(first + generate("c", 2))) == 48


def test_no_attribute_or_file_form_predicts_the_class(tmp_path):
    manifest = write_finger_set(tmp_path, subjects=8, cameras=2, every_camera=False, size=48)
    rows = read_rows(manifest)
    for column in ("subject", "device", "skin_tone", "lighting"):
        counts = Counter((row[column], row["label"]) for row in rows)
        assert all(counts[value, "attack"] == counts[value, "bona_fide"] for value, _ in counts)
    assert len({(row["device"], row["skin_tone"]) for row in rows}) == 8
    assert len({(row["device"], row["subject"]) for row in rows}) == 8
    assert {row["synthetic"] for row in rows} == {"yes"}
    for row in rows:
        with Image.open(tmp_path / row["path"]) as photo:
            assert (photo.format, photo.size) == ("JPEG", (48, 48))


def test_boxes_hold_skin_of_the_stated_tone(finger_manifest):
    lightness = {}
    for row in read_rows(finger_manifest):
        x, y, w, h = (float(row[f"box_{side}"]) for side in ("x", "y", "width", "height"))
        assert min(x, y) >= 0 and max(x + w, y + h) <= 128
        with Image.open(finger_manifest.parent / row["path"]) as photo:
            middle = photo.crop((x + 0.4 * w, y + 0.4 * h, x + 0.6 * w, y + 0.6 * h))
        red, green, blue = np.mean(middle, axis=(0, 1))
        assert red > max(green, blue)
        lightness.setdefault(row["skin_tone"], []).append(green)
    means = [np.mean(lightness[tone]) for tone in ("dark", "brown", "medium", "light")]
    assert np.diff(means).min() > 15


def test_cameras_render_one_scene_differently():
    scene = np.full((48, 48, 3), (0.7, 0.5, 0.4), np.float32)
    photos = [camera.photograph(np.random.default_rng(0), scene) for camera in CAMERAS]
    colours = np.array([np.mean(Image.open(io.BytesIO(p)), axis=(0, 1)) for p in photos])
    apart = np.linalg.norm(colours[:, None] - colours, axis=-1)
    assert apart[np.triu_indices(len(CAMERAS), 1)].min() > 5


@pytest.mark.parametrize("wrong", [{"subjects": 0}, {"cameras": 7}, {"size": 8}, {"seed": -1}])
def test_impossible_sets_are_refused(tmp_path, wrong):
    with raises("bad_option"):
        write_finger_set(tmp_path, **{"subjects": 1, **wrong})
