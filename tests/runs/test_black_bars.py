"""A detector learns from the crops that it will be shown, with or without black bars."""

import numpy as np
import polars as pl
from helpers import write_captures
from PIL import Image

import padlab
from padlab.data.samples import box_of, file_of
from padlab.ready.padlab_face import card
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runs.train import make_job
from padlab.runtime.imaging.crops import crop_view
from padlab.runtime.imaging.decode import decode_image


def test_an_adaptation_cuts_off_bars_as_padlab_face_does_and_other_models_keep_them(tmp_path):
    manifest = write_captures(tmp_path / "data", subjects=6, devices=("a",))
    for path in manifest.parent.rglob("*.png"):
        Image.fromarray(np.pad(decode_image(path), ((0, 0), (30, 20), (0, 0)))).save(path)
    box = {"box_x": 40, "box_y": 8, "box_width": 26, "box_height": 32}
    samples = padlab.load_samples(padlab.load_samples(manifest).to_frame().with_columns(**box))

    def job_of(model):
        settings = RunSettings(model=model, no_test=True, capture_checks=False)
        return make_job(set_up_run(settings, samples), None, tmp_path, tmp_path / "cache")[1]

    # They share one cache, so the adaptation must not take the other model's crops.
    from_scratch, adapted = job_of("clip"), job_of("padlab-face")
    for row in pl.concat([adapted.train, adapted.dev]).to_dicts():
        picture, view = decode_image(file_of(row)), adapted.preparation.views[0]
        np.testing.assert_array_equal(adapted.crops(row), card().spec.crops(picture, box_of(row)))
        barred = crop_view(picture, box_of(row), view)
        np.testing.assert_array_equal(from_scratch.crops(row)[0], barred)
        assert not barred[:, 0].any() and adapted.crops(row)[0][:, 0].any()
        # Simulated attacks are cropped again around this box.
        assert adapted.cache.box_in(row, view).x == 10 * view.size / 48
