import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padlab.data.synthetic.media import photographed
from padlab.runtime.imaging.boxes import Box
from padlab.training.probe.simulation.attacks import SIMULATED_ATTACKS, simulated_attacks
from padlab.training.probe.simulation.scene import Scene
from padlab.training.settings import TrainingSettings

shares = st.tuples(*[st.floats(0, 0.6)] * 2, *[st.floats(0.2, 1)] * 2)


@given(st.sampled_from(SIMULATED_ATTACKS), st.integers(24, 96), shares, st.integers(0, 2**32))
def test_a_simulated_attack_is_another_picture_with_its_face_in_view(attack, side, box, seed):
    rng = np.random.default_rng(seed)
    x, y, width, height = box
    face = Box(x * side, y * side, min(width, 1 - x) * side, min(height, 1 - y) * side)
    own, other = (Scene(rng.uniform(0.2, 0.8, (side, side, 3)).astype("f"), face) for _ in "12")
    original = own.image.copy()
    first, second = (attack.make(own, other, np.random.default_rng(seed)) for _ in "12")
    np.testing.assert_array_equal(first.image, second.image)
    np.testing.assert_array_equal(own.image, original)
    assert -0.5 < first.image.min() <= first.image.max() < 3
    assert np.abs(first.image - original).max() > 0.05
    assert photographed(first.image, rng).shape == original.shape
    assert first.face.touches(side, side)


@pytest.mark.parametrize(
    ("held_out", "left"),
    [
        ([], {"print", "replay", "mask"}),
        (["print"], {"replay", "mask"}),
        (["Video_Replay"], {"print", "mask"}),
        (["silicone_mask"], {"print", "replay"}),
        (["A07"], set()),
    ],
)
def test_nothing_like_a_held_out_type_is_simulated(held_out, left):
    attacks = simulated_attacks(TrainingSettings(), held_out)
    assert {family for attack in attacks for family in attack.families} == left


@pytest.mark.parametrize("settings", [{"modality": "finger"}, {"augment": False}])
def test_fingers_with_real_attacks_and_plain_training_get_none(settings):
    assert simulated_attacks(TrainingSettings(**settings), ()) == []
