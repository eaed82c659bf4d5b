"""A portable file that leaves out the finder or a check is compared with the trained detector."""

import json

import numpy as np
import onnx
from helpers import needs_shared, raises, succeed
from PIL import Image
from warmth import flat, write_warmth

import padlab
from padlab.export.portable.cropping import crop_advice
from padlab.export.portable.pictures import generated_pictures
from padlab.ready.padlab_face import card
from padlab.runtime.imaging.crops import View
from padlab.runtime.modalities import FACE


def metadata(file, key):
    return json.loads(next(own.value for own in onnx.load(file).metadata_props if own.key == key))


@needs_shared
def test_a_file_with_no_finder_is_not_said_to_agree(tmp_path):
    """The face is cold, so the detector rejects it. Its surroundings are warm."""
    picture = generated_pictures("face")["drawing.png"].copy()
    detector = write_warmth(tmp_path / "warmth", finder=FACE.finder())
    face = np.s_[50:290, 130:310]
    cold = picture[face].mean(axis=2, keepdims=True) * (0.8, 0.9, 1)
    picture[:] = (230, 150, 70)
    picture[face] = cold
    Image.fromarray(picture).save(tmp_path / "print.png")
    assert padlab.Detector.load(detector).check(tmp_path / "print.png").decision == "attack"

    def exported(name, *options):
        file = ("--portable", tmp_path / name)
        return succeed("export", detector, tmp_path / "print.png", *file, *options).out

    said = exported("whole.onnx", "--roi", "none")
    assert "on 0 of 1 pictures" in said
    assert "The file accepts 1 of them" in said
    crop = metadata(tmp_path / "whole.onnx", "crop")
    assert crop["views"] == [{"scale": 1, "shape": "square"}]
    assert crop["advice"].startswith("Your app must crop")
    assert crop["advice"] in said
    assert crop["advice"] in metadata(tmp_path / "whole.onnx", "notices")

    said = exported("finding.onnx")
    assert "on 1 of 1 pictures" in said
    assert "crop" not in said
    assert metadata(tmp_path / "finding.onnx", "crop") is None


def test_a_detector_of_whole_pictures_needs_no_crop(tmp_path):
    made = padlab.export_portable(write_warmth(tmp_path / "d"), tmp_path / "d.onnx", roi="none")
    assert made.crop is None
    with raises("bad_option", "roi"):
        padlab.export_portable(tmp_path / "d", tmp_path / "e.onnx", roi="whole")


def test_a_skipped_check_shows_in_the_comparison(tmp_path):
    detector = write_warmth(tmp_path / "warmth", checks=("too_dark",))
    Image.fromarray(flat(60) // 5).save(tmp_path / "dark.png")
    made = padlab.export_portable(
        detector, tmp_path / "a.onnx", tmp_path / "dark.png", skip_checks=["too_dark"]
    )
    [dark] = made.compared
    assert (dark.detector.code, dark.agrees, dark.only_file_accepts) == ("too_dark", False, True)


def test_no_crop_is_promised_for_a_detector_of_several_scales():
    spec = card().spec
    assert "a square of 2.7 times the longer side" in crop_advice(spec, whole=True)
    views = (View(scale=2.7, size=80), View(scale=4, size=80))
    assert "no crop gives" in crop_advice(spec.model_copy(update={"views": views}), whole=True)
