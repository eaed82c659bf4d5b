import numpy as np
import polars as pl
from helpers import job_for
from PIL import Image

import padlab
from padlab.studies.study_file import read_study


def test_a_stretched_view_holds_the_box_and_none_of_its_surroundings(manifest, tmp_path):
    box = {"box_x": 16, "box_y": 4, "box_width": 16, "box_height": 32}
    boxed = padlab.load_samples(manifest).to_frame().with_columns(**box)
    settings = {"model": "timm:test_resnet", "random_weights": True, "size": 32}
    job = job_for(boxed, tmp_path, tmp_path / "cache", modality="finger", stretch=True, **settings)
    row = job.train.filter(pl.col("label") == "attack").row(0, named=True)
    inside = Image.open(manifest.parent / row["path"]).crop((16, 4, 32, 36))
    expected = np.asarray(inside.resize((32, 32), Image.Resampling.BILINEAR), int)
    assert np.abs(job.crops(row)[0] - expected).max() <= 1


def test_the_finger_study_stretches_as_its_paper_does():
    assert read_study("finger-devices").settings["stretch"]
