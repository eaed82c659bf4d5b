"""The ready detector, on real captures and against the libraries that it must agree with."""

import numpy as np
import pytest
import timm
import torch
from helpers import SHARED, read_rows, refusal, succeed, write_rows
from PIL import Image, ImageEnhance, ImageFilter

import padlab
from padlab.export.portable.pictures import generated_pictures
from padlab.graphs.heads import head_of
from padlab.graphs.quantisation.fusion import in_float
from padlab.models.timm_backbone import Normalise, create_network
from padlab.ready import padlab_face as shipped
from padlab.ready.clip import image_tower
from padlab.runtime.classifier import Classifier
from padlab.runtime.imaging.decode import decode_image
from padlab.support.files import bytes_digest
from padlab.support.sessions import open_session

FIELD = SHARED / "field"
CLIP = "vit_base_patch16_clip_quickgelu_224.openai"


def inputs_of(detector, path):
    image = decode_image(path)
    return detector.inputs(image, detector.regions(image)[:1], None)[0]


def test_the_graph_is_the_clip_that_timm_builds(padlab_face):
    inputs = inputs_of(padlab_face, FIELD / "webcam-1/000.jpg")
    session = open_session(in_float(image_tower(shipped.clip_weights())).serialise())
    embedding, projection = session.run(None, inputs)
    network = create_network(CLIP, pretrained=False).eval()
    network.reset_classifier(512)
    timm.models.load_checkpoint(
        network,
        shipped.clip_weights(),
        filter_fn=timm.models.vision_transformer.checkpoint_filter_fn,
    )
    with torch.no_grad():
        pixels = Normalise(CLIP)(torch.tensor(inputs["view0"]).permute(0, 3, 1, 2) / 255)
        projected = torch.nn.functional.normalize(network(pixels)).numpy()
        network.blocks = network.blocks[:10]
        assert embedding == pytest.approx(network.forward_features(pixels)[:, 0].numpy(), abs=1e-3)
    assert projection == pytest.approx(projected, abs=1e-4)


def test_building_again_gives_the_shipped_hash_and_stays_near_fp32(padlab_face):
    """A capture's gap is its log odds in int8 minus its log odds in fp32.

    Rounding makes a single gap noisy: changing one pixel can move it by more than 1. So the test
    bounds the gaps of many captures together. Their root mean square is about 0.6, and rises to
    about 2 if the weights lose one bit of precision.
    """
    assert bytes_digest(shipped._build()) == padlab_face.spec.files["classifier.onnx"]
    int8, fp32 = padlab_face.classifier, Classifier(shipped.graph("fp32"))
    captures = [inputs_of(padlab_face, path) for path in sorted(FIELD.glob("*/*.jpg"))[1::4]]
    gaps = np.array([int8.run(inputs).logit - fp32.run(inputs).logit for inputs in captures])
    assert np.sqrt(np.mean(gaps**2)) < 1
    assert abs(gaps.mean()) < 0.5


def test_the_shipped_sums_give_the_shipped_head(padlab_face):
    refitted, own = shipped.head_statistics().head(), head_of(shipped.graph("int8"))
    assert refitted.weight == pytest.approx(own.weight, abs=1e-4)
    assert refitted.bias == pytest.approx(own.bias, abs=1e-3)


def test_what_ships_fits_in_a_small_wheel():
    assert sum(file.stat().st_size for file in shipped.FOLDER.iterdir()) < 4_000_000


@pytest.mark.parametrize(
    ("path", "outcome"),
    [
        ("field/webcam-4/045.jpg", "bona_fide"),  # dark skin in harsh light
        ("field/webcam-7/089.jpg", "bona_fide"),  # a turban and a beard
        ("field/selfies-2/228.jpg", "bona_fide"),  # sunglasses
        ("field/webcam-3/021.jpg", "attack"),  # a phone in a hand
        ("field/selfies-1/117.jpg", "face_covered"),
    ],
)
def test_real_captures(padlab_face, path, outcome):
    result = padlab_face.check(SHARED / path)
    assert (result.code or result.decision) == outcome


def test_a_latex_mask_that_only_the_gate_stops(padlab_face):
    """The mask is also narrower than a face, so by default its low score is put down to that."""
    result = padlab_face.check(FIELD / "masks-2/210.jpg")
    assert (result.code, result.scored) == ("squashed", True)
    without = padlab.Detector.load("padlab-face", skip_checks="squashed")
    assert without.check(FIELD / "masks-2/210.jpg").decision == "attack"


def test_no_headscarf_counts_as_a_covered_face(padlab_face):
    rows = read_rows(SHARED / "open.csv")
    paths = [r["path"] for r in rows if r["site"] == "iust" and r["label"] == "bona_fide"][::5]
    codes = [padlab_face.check(SHARED / path).code for path in paths]
    assert "face_covered" not in codes and codes.count(None) > 15


def test_a_covered_face_is_judged_once_that_check_is_off(padlab_face):
    detector = padlab.Detector.load(skip_checks=["face_covered"])
    assert detector.check(FIELD / "selfies-1/125.jpg").decision == "bona_fide"


@pytest.mark.parametrize("name", ["webcam-4/045.jpg", "webcam-3/032.jpg", "selfies-2/235.jpg"])
def test_a_poor_live_capture_is_not_called_an_attack(padlab_face, name):
    image = Image.open(FIELD / name)
    x, y, width, height = padlab_face.check(image).boxes[0]
    poor = [
        image.filter(ImageFilter.GaussianBlur(width / 100)),
        *(ImageEnhance.Brightness(image).enhance(factor) for factor in (0.5, 1.5)),
        image.crop((x, y, x + width, y + height)),
    ]
    assert "attack" not in {padlab_face.check(capture).decision for capture in poor}


def test_the_strict_detector_differs_in_its_threshold_alone(padlab_face):
    strict, photo = padlab.Detector.load("padlab-face-strict"), FIELD / "webcam-1/000.jpg"
    assert strict.spec.threshold.value > padlab_face.spec.threshold.value == 0.5
    assert strict.for_choosing_threshold().check(photo).score == padlab_face.check(photo).score
    assert strict.sha256 != padlab_face.sha256


def test_the_terms_are_in_the_list_of_models_and_under_no_score(padlab_face):
    scored = succeed("score", "padlab-face", FIELD / "webcam-1/000.jpg")
    assert scored.out.startswith("bona_fide")
    assert "OpenAI" not in scored.out + scored.err
    assert "HaGRID" in padlab_face.spec.notice and "OpenAI" in padlab_face.spec.notice


def test_its_own_captures_do_not_test_it(padlab_face, tmp_path):
    rows = [row | {"source_root": SHARED} for row in read_rows(SHARED / "open.csv")[:30:6]]
    manifest = write_rows(tmp_path / "own.csv", rows)
    succeed("score", "padlab-face", manifest, "--out", tmp_path / "scores.csv")
    refusal("audit", tmp_path / "scores.csv", code="leak")


def test_a_refitted_head_keeps_the_test_for_masks(padlab_face, tmp_path):
    rows = [r | {"source_root": SHARED} for r in read_rows(SHARED / "sites.csv")]
    manifest = write_rows(tmp_path / "new.csv", [r for r in rows if r["site"] == "cam-c"][::2])
    calibrated = padlab.calibrate("padlab-face", manifest, out=tmp_path / "new", refit_head=True)
    inputs = inputs_of(padlab_face, FIELD / "masks-2/210.jpg")
    before, after = (d.classifier.run(inputs) for d in (padlab_face, calibrated.detector))
    assert after.logit == before.logit == before.ceiling
    assert np.array_equal(after.embedding, before.embedding)


def test_it_can_be_exported_by_name_in_fp32(padlab_face, tmp_path):
    succeed("export", "padlab-face-strict", "--precision", "fp32", "--out", tmp_path / "fp32")
    exported, ready = map(padlab.Detector.load, (tmp_path / "fp32", "padlab-face-strict"))
    assert (exported.spec.precision, exported.spec.threshold) == ("fp32", ready.spec.threshold)
    for kind, decision in (("live", "bona_fide"), ("spoof", "attack")):
        photo = min((SHARED / "faces/cam-a" / kind).iterdir())
        assert exported.check(photo).decision == ready.check(photo).decision == decision


def test_it_keeps_its_hash_when_it_is_exported(padlab_face, tmp_path):
    succeed("export", "padlab-face", "--out", tmp_path / "detector")
    assert padlab.Detector.load(tmp_path / "detector").sha256 == padlab_face.sha256


def test_a_generated_test_picture_gets_a_score(padlab_face):
    assert padlab_face.check(generated_pictures("face")["drawing.png"], channels="rgb").score
