"""The quick look, on a detector whose two looks can be told apart by their scores."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from google.protobuf import text_format
from puppet import HOME, Puppet, PuppetFinder, frame
from scipy.special import logit
from warmth import flat

import padlab
from padlab.runtime.folder import write_detector
from padlab.runtime.imaging.crops import View
from padlab.runtime.quick_look import QuickLook
from padlab.runtime.spec import DetectorSpec, StoredDetector, Threshold

# The full look gives a tenth of the warmth, and the quick look adds an eighth for each pixel of
# its side, which is 1. The embedding is the side. Green above 200 stands for a covered mouth.
GRAPH = """
<ir_version: 10, opset_import: ["" : 20]>
looks (uint8[1, side, side, 3] view0) =>
    (float[1, 1] logit, float[1, 1] quick_logit, float[1, 1] covered, float[1, 1] embedding)
    <float[3, 1] warm = {0.05, 0, -0.05}, float[3, 1] green = {0, 1, 0}, float[1] level = {200},
     float[1, 1] one = {1}, float[1] eight = {8}, int64[2] axes = {1, 2}> {
    pixels = Cast<to = 1>(view0)
    colour = ReduceMean<keepdims = 0>(pixels, axes)
    logit = MatMul(colour, warm)
    count = Shape<start = 1, end = 2>(view0)
    length = Cast<to = 1>(count)
    embedding = Mul(one, length)
    extra = Div(embedding, eight)
    quick_logit = Add(logit, extra)
    greenness = MatMul(colour, green)
    covered = Sub(greenness, level)
}
"""
LOOK = QuickLook(size=8, doubt=(-2.05, 3.05), uncovered=-10)


def write_looks(folder, threshold=0.5):
    spec = DetectorSpec(
        views=(View(scale=1, size=16),),
        model="looks",
        modality="face",
        finder=None,
        threshold=Threshold(value=threshold, operating_point="eer", chosen_on="nothing"),
        checks=("face_covered",),
        quick_look=LOOK,
    )
    graph = onnx.parser.parse_model(GRAPH).SerializeToString()
    write_detector(StoredDetector(spec, graph, None), folder)
    return folder


def expected_log_odds(warmth):
    quick = warmth / 10 + 1
    return warmth / 10 if -2.05 < quick < 3.05 else quick


@pytest.mark.parametrize("threshold", [0.01, 0.5, 0.999])
def test_only_a_capture_in_doubt_gets_the_full_look_at_any_threshold(tmp_path, threshold):
    detector = padlab.Detector.load(write_looks(tmp_path, threshold))
    for warmth in range(-60, 61):
        score = detector.check(flat(warmth), channels="rgb").score
        assert logit(score) == pytest.approx(expected_log_odds(warmth), abs=1e-4)


def test_a_quick_look_that_was_stored_in_format_4_keeps_its_scores():
    detector = padlab.Detector.load(Path(__file__).parents[1] / "fixtures/format-4/quick-look")
    scores = [detector.check(flat(warmth), channels="rgb").score for warmth in (-50, 10, 50)]
    assert logit(scores) == pytest.approx([-4, 1, 6], abs=1e-4)


def test_a_mouth_that_may_be_covered_gets_the_full_look(tmp_path):
    detector, picture = padlab.Detector.load(write_looks(tmp_path)), flat(50)
    picture[..., 1] = 195
    assert logit(detector.check(picture, channels="rgb").score) == pytest.approx(5, abs=1e-4)
    picture[..., 1] = 205
    assert detector.check(picture, channels="rgb").code == "face_covered"


def test_a_quick_look_that_gives_no_number_settles_nothing():
    assert LOOK.settles(9.0, -20.0)
    assert not LOOK.settles(np.nan, -20.0) and not LOOK.settles(9.0, np.nan)


def test_asking_for_the_embedding_gives_that_of_the_full_look_and_the_same_score(tmp_path):
    detector = padlab.Detector.load(write_looks(tmp_path))
    for warmth in (0, 50):
        result = detector.check_image(flat(warmth), embed=True)
        assert result.outputs[0].embedding == [16]
        assert result.score == detector.check_image(flat(warmth)).score


def test_the_portable_file_takes_the_same_looks_with_one_copy_of_the_network(tmp_path):
    file = padlab.export_portable(write_looks(tmp_path / "looks"), tmp_path / "looks.onnx").path
    session = onnxruntime.InferenceSession(file)
    for warmth in range(-60, 61, 3):
        [score] = session.run(["score"], {"image": flat(warmth)})
        assert logit(float(score)) == pytest.approx(expected_log_odds(warmth), abs=1e-3)
    assert (
        len(re.findall(r'input: "n\d+\.warm"', text_format.MessageToString(onnx.load(file)))) == 1
    )


def test_a_session_says_how_long_to_wait_after_each_quick_look(tmp_path):
    detector = padlab.Detector.load(write_looks(tmp_path))
    detector.locator.finder = PuppetFinder()

    def frames_with_a_pause(warmth):
        session, time, pauses = padlab.LivenessSession(detector, seed=0), 0, 0
        camera = Puppet(lambda turn, _: frame((HOME, turn, warmth)))
        while not session.result:
            camera.hear(session.observe(camera.frame(time), time, channels="rgb").prompt, time)
            time, pauses = time + 0.2, pauses + (session.pause > 0)
        return pauses

    assert [frames_with_a_pause(warmth) for warmth in (-60, 10, 60)] == [7, 0, 7]
