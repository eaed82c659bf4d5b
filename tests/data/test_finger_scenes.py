"""The scenes that teach a finder."""

import numpy as np
import pytest

from padlab.data.synthetic import hands
from padlab.data.synthetic.cutouts import WIDTH, drawn_cutout, photographed_cutout
from padlab.data.synthetic.media import as_pixels
from padlab.data.synthetic.scene import draw_scene
from padlab.data.synthetic.skin import draw_finger
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.fingertips.by_outline import OutlineFinder
from padlab.training.fingertips.survey import overlap

BLUE = np.float32([0.1, 0.2, 0.9])


def test_a_scenes_boxes_are_where_the_default_finder_sees_top_joints(monkeypatch):
    monkeypatch.setattr(hands, "draw_clutter", lambda _, size: np.tile(BLUE, (size, size, 1)))
    rng, fits, counts = np.random.default_rng(0), [], set()
    cutouts = [drawn_cutout(rng)]
    for _ in range(30):
        picture, corners = hands.draw_hand_scene(rng, cutouts, 192)
        assert max(picture.shape) == 192
        assert (corners >= 0).all() and (corners[:, 2:] <= picture.shape[1::-1]).all()
        boxes = [Box(*own[:2], *(own[2:] - own[:2])) for own in corners]
        counts.add(len(boxes))
        found = OutlineFinder().find(picture)[:1]
        fits += [max((overlap(own, box) for box in boxes), default=0) for own in found]
    assert {1, 4} <= counts
    assert len(fits) >= 10 and np.median(fits) > 0.75


@pytest.mark.parametrize("seed", range(4))
def test_a_finger_is_cut_out_upright_and_without_its_background(seed):
    rng = np.random.default_rng(seed)
    scene, _ = draw_scene(
        rng, draw_finger(rng, "brown"), 320, "indoor", np.tile(BLUE, (320, 320, 1))
    )
    photo = as_pixels(scene)
    cutout = photographed_cutout(photo, OutlineFinder().outlines(photo)[0])
    inside = cutout.colour[cutout.cover > 0.5]
    assert (inside[:, 0] > inside[:, 2]).mean() > 0.95  # With no mask, a third would be blue.
    widths = (cutout.cover > 0.5).sum(axis=1)
    assert widths[0] == 0 and widths[WIDTH:] == pytest.approx(WIDTH, rel=0.25)
