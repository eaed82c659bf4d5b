import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from published_crops import padded, unpadded

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.published_crops import cut_as_published

PICTURE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
boxes = st.builds(Box, st.integers(0, 80), st.integers(0, 50), *[st.integers(8, 40)] * 2)
scales = st.sampled_from([1.0, 1.5, 2.7, 4.0])


@given(boxes, scales, st.sampled_from(["slide", "clip"]))
def test_crops_that_stay_in_the_picture(box, scale, edge):
    expected = unpadded(PICTURE, box, scale, slides=edge == "slide")
    np.testing.assert_array_equal(cut_as_published(PICTURE, box, scale, False, edge), expected)


@given(boxes, scales, st.sampled_from(["black", "reflect"]))
def test_padded_crops_are_opencvs(box, scale, edge):
    border = cv2.BORDER_CONSTANT if edge == "black" else cv2.BORDER_REFLECT_101
    expected = padded(PICTURE, box, scale, border)
    np.testing.assert_array_equal(cut_as_published(PICTURE, box, scale, True, edge), expected)
