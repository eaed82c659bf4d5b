from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from helpers import SHARED, needs_shared, read_rows, refusal, succeed
from onnx import numpy_helper
from scipy.special import expit, softmax

from padlab import Detector
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.finders import StoredFinder

MINI_FAS_NET = {
    "size": 80,
    "channels": "bgr",
    "range": "0-255",
    "normalise": "none",
    "resize": "bilinear",
    "crop-scale": 2.7,
    "crop-shape": "box",
    "outputs": "logits",
    "bona-fide-class": 1,
}
WHOLE = MINI_FAS_NET | {"roi": "none", "crop-scale": None, "crop-shape": None}
PHOTO = cv2.resize(np.random.default_rng(1).integers(0, 256, (9, 12, 3), np.uint8), (400, 300))
"""In OpenCV's order."""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_model(
    *,
    takes="float[N, 3, 80, 80]",
    gives="float[N, K] logit",
    before="Identity(image)",
    after="logit = Identity(raw)",
    classes=3,
    gain=1 / 255,
    opset=11,
):
    """A convolution and a linear layer, which see colour, position and scale."""
    model = onnx.parser.parse_model(f"""
        <ir_version: {3 if opset < 9 else 8}, opset_import: ["" : {opset}]>
        foreign ({takes} image) => ({gives}) {{
            view0 = {before}
            maps = Conv<strides = [8, 8]>(view0, filters)
            active = Relu(maps)
            flat = Flatten(active)
            raw = MatMul(flat, weights)
            {after}
        }}""")
    rng = np.random.default_rng(0)
    for name, shape, spread in (("filters", (2, 3, 3, 3), gain), ("weights", (200, classes), 0.02)):
        values = rng.normal(0, spread, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
        if opset < 9:
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, 1, shape))
    onnx.save(model, "model.onnx")
    return model


def own_output(batch):
    return onnxruntime.InferenceSession("model.onnx").run(["logit"], {"image": batch})[0][0]


def planes(image):
    return cv2.resize(image, (80, 80)).transpose(2, 0, 1)[None].astype(np.float32)


def command(stated, model="model.onnx"):
    given = [f"--{name}={value}" for name, value in stated.items() if value is not None]
    return ("import", model, "--out", "detector", *given)


def imported_score(stated, model="model.onnx"):
    succeed(*command(WHOLE | stated, model))
    return Detector.load("detector").check(PHOTO, channels="bgr").score


@pytest.mark.parametrize(
    ("box", "rows", "columns"),
    [
        (Box(180, 100, 40, 60), (49, 212), (146, 255)),
        (Box(0, 230, 40, 60), (137, 300), (0, 109)),  # slides in from the corner
        (Box(150, 75, 100, 150), (0, 300), (100, 300)),  # shrinks to a scale of 299 / 150
    ],
)
def test_a_model_shaped_like_minifasnet_scores_its_own_crop(monkeypatch, box, rows, columns):
    write_model()
    monkeypatch.setattr(
        "padlab.runtime.modalities.Modality.finder",
        lambda *_: StoredFinder("yunet", None),
    )
    monkeypatch.setattr(StoredFinder, "open", lambda *_: SimpleNamespace(find=lambda _: [box]))
    succeed(*command(MINI_FAS_NET))
    result = Detector.load("detector").check(PHOTO, channels="bgr")
    expected = softmax(own_output(planes(PHOTO[slice(*rows), slice(*columns)])))[1]
    assert 0.02 < expected < 0.98
    assert result.score == pytest.approx(expected, abs=1e-5)


@needs_shared
def test_an_imported_model_finds_faces_and_keeps_its_threshold():
    write_model()
    succeed(*command(MINI_FAS_NET), "--threshold", 0.3)
    rows = read_rows(SHARED / "faces" / "manifest.csv")
    result = Detector.load("detector").check(SHARED / "faces" / rows[0]["path"])
    assert result.boxes and result.threshold == 0.3 and 0 < result.score < 1


@pytest.mark.parametrize("opset", [8, 13, 18, 21])
def test_imagenet_inputs_and_probabilities_in_any_opset(opset):
    write_model(after="logit = Softmax(raw)", gain=0.3, opset=opset)
    stated = {"channels": "rgb", "range": "0-1", "normalise": "imagenet"}
    score = imported_score(stated | {"outputs": "probabilities", "bona-fide-class": 0})
    mean, std = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    expected = own_output((planes(PHOTO[..., ::-1]) / 255 - mean) / std)[0]
    assert score == pytest.approx(expected, abs=1e-5)


def test_means_are_in_the_models_order_with_channels_last():
    write_model(takes="float[N, 80, 80, 3]", before="Transpose<perm = [0, 3, 1, 2]>(image)")
    expected = own_output(planes(PHOTO).transpose(0, 2, 3, 1) - np.float32([104, 117, 123]))
    score = imported_score({"normalise": "104,117,123/1"})
    assert score == pytest.approx(softmax(expected)[1], abs=1e-5)


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
def test_inputs_of_other_types(dtype):
    write_model(takes=f"{dtype}[1, 3, 80, 80]", before="Cast<to = 1>(image)")
    expected = softmax(own_output(planes(PHOTO).astype(dtype)))[1]
    assert imported_score({}) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("higher_is", ["bona_fide", "attack"])
@pytest.mark.parametrize(("outputs", "last"), [("logits", "Neg"), ("probabilities", "Sigmoid")])
def test_a_single_value_says_which_way_it_points(higher_is, outputs, last):
    write_model(after=f"logit = {last}(raw)", classes=1)
    [value] = own_output(planes(PHOTO))
    high = expit(value) if outputs == "logits" else value
    score = imported_score({"outputs": outputs, "bona-fide-class": None, "higher-is": higher_is})
    assert abs(high - 0.5) > 0.01
    assert score == pytest.approx(high if higher_is == "bona_fide" else 1 - high, abs=1e-5)


def test_a_branch_still_finds_the_values_around_it():
    branches = """then_branch = a () => (float[N, K] doubled) {doubled = Add(raw, raw)},
                  else_branch = b () => (float[N, K] kept) {kept = Identity(raw)}"""
    write_model(after=f"yes = Constant<value = bool {{1}}>() logit = If<{branches}>(yes)")
    assert imported_score({}) == pytest.approx(softmax(own_output(planes(PHOTO)))[1], abs=1e-5)


def test_one_of_several_outputs_is_named():
    write_model(gives="float[N, 2, 10, 10] maps, float[N, K] logit")
    assert "maps, logit" in refusal(*command(WHOLE), code="missing_option")
    assert "(1, 2, 10, 10)" in refusal(
        *command(WHOLE | {"output": "maps"}), code="unsuitable_model"
    )
    expected = softmax(own_output(planes(PHOTO)))[1]
    assert imported_score({"output": "logit"}) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("option", MINI_FAS_NET)
def test_no_option_is_guessed(option):
    write_model()
    message = refusal(*command(MINI_FAS_NET | {option: None}), code="missing_option")
    assert message.count("\n  --") == 1 and f"\n  --{option} " in message


@pytest.mark.parametrize(
    ("model", "stated", "code", "advice"),
    [
        ({}, {"size": 128}, "model_mismatch", "--size"),
        ({}, {"bona-fide-class": 3}, "model_mismatch", "from 0 to 2"),
        ({}, {"outputs": "probabilities"}, "model_mismatch", "--outputs logits"),
        ({}, {"normalise": "imagenet"}, "conflicting_options", "0-1"),
        ({}, {"normalise": "0.5"}, "bad_option", "MEAN/STD"),
        ({}, {"normalise": "0.5/0"}, "bad_option", "positive STD"),
        ({}, {"normalise": "127.5/128", "range": "0-1"}, "conflicting_options", "--range 0-1"),
        ({}, {"crop-scale": 2.7}, "conflicting_options", "--crop-scale"),
        ({"classes": 1}, {"bona-fide-class": 0}, "model_mismatch", "--higher-is"),
        ({"after": "logit = Softmax(raw)"}, {}, "model_mismatch", "--outputs probabilities"),
        ({"after": "logit = Log(raw)"}, {}, "model_mismatch", "NaN"),
        ({"takes": "float[N, C, H, W]"}, {}, "missing_option", "--layout"),
        ({"takes": "float[N, 3, H, W]"}, {"size": 128}, "model_mismatch", "128 × 128"),
        ({"takes": "float[1] depth, float[N, 3, 80, 80]"}, {}, "unsuitable_model", "2 inputs"),
        ({"after": "logit = Unheard(raw)"}, {}, "unsuitable_model", "Unheard"),
    ],
)
def test_a_statement_that_the_graph_contradicts_is_refused(model, stated, code, advice):
    write_model(**model)
    assert advice in refusal(*command(WHOLE | stated), code=code)
    assert not Path("detector").exists()


def test_a_wrapper_that_disagrees_with_the_model_is_not_written(monkeypatch):
    write_model()
    target = "padlab.graphs.foreign.loading.ForeignModel.values"
    monkeypatch.setattr(target, lambda *_: np.array([0.0, 5.0, 0.0]))
    refusal(*command(WHOLE), code="export_differs")
    assert not Path("detector").exists()


def test_weights_beside_the_model_are_embedded():
    model = write_model()
    expected = softmax(own_output(planes(PHOTO)))[1]
    Path("theirs").mkdir()
    onnx.save(model, "theirs/m.onnx", save_as_external_data=True, location="m.data")
    succeed(*command(WHOLE, "theirs/m.onnx"))
    Path("theirs/m.data").unlink()
    assert Detector.load("detector").check(PHOTO, channels="bgr").score == pytest.approx(expected)


@pytest.mark.parametrize("location", ["../m.data", "link.data", "absent.data"])
def test_weights_outside_the_models_folder_are_refused(location):
    onnx.save(write_model(), "m.onnx", save_as_external_data=True, location="m.data")
    model = onnx.load("m.onnx", load_external_data=False)
    model.graph.initializer[1].external_data[0].value = location
    Path("theirs").mkdir()
    Path("theirs/link.data").symlink_to("../m.data")
    Path("theirs/m.onnx").write_bytes(model.SerializeToString())
    assert "its folder" in refusal(*command(WHOLE, "theirs/m.onnx"), code="unsuitable_model")


def test_a_checkpoint_is_not_a_model_and_a_detector_is_not_replaced_unasked():
    Path("model.pth").write_bytes(b"PK\x03\x04 weights")
    assert "ONNX" in refusal(*command(WHOLE, "model.pth"), code="bad_file")
    write_model()
    succeed(*command(WHOLE))
    assert "--overwrite" in refusal(*command(WHOLE), code="output_exists")


@pytest.mark.parametrize(("outputs", "last"), [("logits", "Neg"), ("probabilities", "Sigmoid")])
def test_a_pixel_map_scores_as_its_mean(outputs, last):
    one_map = "first = Constant<value = int64[1] {0}>() own = Gather<axis = 1>(maps, first)"
    write_model(gives="float[N, 1, 10, 10] logit", after=f"{one_map} logit = {last}(own)")
    values = own_output(planes(PHOTO))
    stated = {"outputs": outputs, "bona-fide-class": None, "higher-is": "bona_fide"}
    expected = (expit(values) if outputs == "logits" else values).mean()
    assert values.std() > 0.01
    assert imported_score(stated) == pytest.approx(expected, abs=1e-5)


def write_graph(takes, gives, nodes):
    text = f"""<ir_version: 8, opset_import: ["" : 13]> g ({takes} x) => ({gives} y) {nodes}"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")


FRACTIONS = {"channels": "rgb", "range": "0-1", "size": 64}


def test_a_depth_map_is_read_by_its_mean_and_never_as_logits():
    nodes = "<float k = {1.3}> { a = ReduceMean<axes = [1]>(x) b = Mul(a, k) y = Relu(b) }"
    write_graph("float[1, 3, 64, 64]", "float[1, 1, 64, 64]", nodes)
    stated = FRACTIONS | {"bona-fide-class": None, "higher-is": "bona_fide"}
    assert "--outputs probabilities" in refusal(*command(WHOLE | stated), code="model_mismatch")
    expected = 1.3 * cv2.resize(PHOTO, (64, 64)).mean() / 255
    assert imported_score(stated | {"outputs": "probabilities"}) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("takes", "size", "rows"),
    [
        ("float[1, 3, 80, 60]", "80x60", 80),
        ("float[1, 3, 80, 60]", 80, 80),
        ("float[1, 3, H, W]", "80x60", 80),
        ("float[2, 3, 60, 60]", 60, 60),
    ],
)
def test_an_input_need_not_be_one_square(takes, size, rows):
    nodes = """<float[3, 2] w = {2, -2, 0, 0, -2, 2}, int64 row = {70}, int64 top = {9}> {
        line = Gather<axis = 2>(x, PICKED) m = ReduceMean<axes = [2], keepdims = 0>(line)
        y = MatMul(m, w) }""".replace("PICKED", "row" if rows == 80 else "top")
    write_graph(takes, "float[N, 2]", nodes)
    blue, _, red = cv2.resize(PHOTO, (60, rows))[70 if rows == 80 else 9].mean(axis=0) / 255
    assert imported_score(FRACTIONS | {"size": size}) == pytest.approx(expit(4 * (blue - red)))
