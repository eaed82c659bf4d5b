"""The steps of the portable file that are written twice, each against its twin."""

import cv2
import numpy as np
import onnxruntime
import pytest
from helpers import SHARED, needs_shared
from onnx import helper

from padlab.export.portable.finders import TracedFaces, widest_first
from padlab.export.portable.tracing import OPSET, Traced, as_traced, trace
from padlab.runtime.checking import measures
from padlab.runtime.imaging import primitives
from padlab.runtime.imaging.bars import without_bars
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.imaging.crops import View, crop_view
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.faces import USUAL_SEARCH, FaceFinder, yunet_graph


def as_graph(function):
    graph, _ = trace(lambda image: [function(image)], [Traced(np.uint8, "image")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda image: session.run(None, {"image": image})[0]


def photo(seed, height, width):
    rng = np.random.default_rng(seed)
    smooth = cv2.resize(rng.integers(0, 256, (6, 8, 3), np.uint8), (width, height))
    return (smooth + rng.normal(0, 12, smooth.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("method", ["linear", "area", "cubic", "lanczos"])
def test_resizing_is_opencvs(method):
    resize = as_graph(lambda image: primitives.resized(image, 40, 56, method))
    sizes = [(40, 56), (80, 112), (97, 61), (333, 500)] + [(17, 23)] * (method != "area")
    for seed, size in enumerate(sizes):
        image = photo(seed, *size)
        differences = np.abs(resize(image) - primitives.resized(image, 40, 56, method))
        assert differences.max() <= 1
        assert differences.mean() < (0.3 if method in ("cubic", "lanczos") else 0.002)


@pytest.mark.parametrize(
    "measure",
    [
        *(measures.highlights, measures.chroma, measures.colour_range, measures.sharpness),
        *(measures.skin_texture, measures.coarse_detail, measures.repeated_share),
        *(measures.noise, measures.edge_sharpness),
        lambda small: np.mean(measures.in_square(small[:40, :], 32)[10:, :9]),
        lambda small: measures.shine(small, 200),
        lambda small: measures.cyan_and_warm(~small, 8)[0],
        lambda small: np.mean(np.rot90(small, 3)[:9, :20]),
        lambda small: np.mean(measures.tilted(primitives.brightened(small, 1.3), 30)[:20, :9]),
    ],
)
def test_each_measure_is_the_same_in_a_graph(measure):
    traced = as_graph(lambda image: measure(measures.thumbnail(image)))
    for image in (photo(0, 200, 300), photo(1, 31, 20), photo(2, 90, 90) // 64 * 64):
        assert traced(image) == pytest.approx(measure(measures.thumbnail(image)), rel=2e-3)


@pytest.mark.parametrize("edge", [None, "slide", "clip", "black", "reflect"])
def test_crops_fall_on_the_same_pixels(edge):
    image, rng = photo(0, 120, 160), np.random.default_rng(0)
    for shape in ("square", "box") * 4:
        box = Box(*rng.uniform((-10, -10, 12, 12), (130, 100, 90, 90)).round(1))
        view = View(scale=rng.choice([1, 2.7, 4]), size=32, shape=shape, edge=edge)

        def crop(traced, box=box, view=view):
            return crop_view(traced, Box(*(as_traced(side, np.float64) for side in box)), view)

        assert np.abs(as_graph(crop)(image) - crop_view(image, box, view)).max() <= 1


def test_the_same_bars_are_cut_off():
    traced, rng = as_graph(lambda image: without_bars(image, None, 2)[0]), np.random.default_rng(0)
    for seed in range(12):
        bars = rng.integers(1, 150, (2, 2)) * rng.integers(0, 2, (2, 2))
        image = np.pad(photo(seed, 40, 60) // (1, 1, 8, 255)[seed % 4], (*bars, (0, 0)))
        assert np.array_equal(traced(image), without_bars(image, None, 2)[0])


@needs_shared
def test_the_same_faces_are_found_by_every_part_of_the_search():
    graph, portrait = yunet_graph(), decode_image(SHARED / "london/001.jpg")
    finder = FaceFinder(graph)
    find = as_graph(lambda image: widest_first(TracedFaces(graph, USUAL_SEARCH).find(image)))
    x, y, width, height = map(int, finder.find(portrait)[0])
    pictures = {
        "two": np.hstack(
            [portrait, np.pad(portrait[::2, ::2], ((0, len(portrait) // 2), (0, 0), (0, 0)))]
        ),
        "far": np.pad(portrait[::7, ::7], ((700, 700), (900, 900), (0, 0))),
        "close": portrait[y + 40 : y + height - 20, x + 30 : x + width - 30],
        "dark": portrait // 40,
        "none": photo(0, 100, 100),
        "speck": photo(0, 1, 1),
    }
    for name, picture in pictures.items():
        picture = np.ascontiguousarray(picture)
        expected = np.reshape(judged_boxes(finder.find(picture), 0), (-1, 4))
        np.testing.assert_allclose(find(picture), expected, atol=0.5, err_msg=name)
        assert len(expected) == {"two": 2, "none": 0, "speck": 0}.get(name, 1), name
