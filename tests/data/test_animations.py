"""A clip is known by its content, so an animated picture is a clip wherever rows are read."""

import numpy as np
import pytest
from clips import encode
from helpers import read_rows, succeed
from PIL import Image
from warmth import flat, score_of, write_warmth

from padlab import load_samples
from padlab.data.captures import decode_rows
from padlab.data.copies.groups import COPY
from padlab.data.file_facts import PROBLEM, with_files_examined

SHADES = (40, 120, 200)


def write_clip(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix in (".jpg", ".3gp"):
        path.write_bytes(encode(frames, "3gp" if path.suffix == ".3gp" else "mp4"))
    else:
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, duration=200, lossless=True)


def greys():
    return [np.full((64, 64, 3), shade, np.uint8) for shade in SHADES]


@pytest.mark.parametrize("name", ["clip.png", "clip.webp", "clip.3gp", "misnamed.jpg"])
def test_training_gets_each_frame_of_a_clip(tmp_path, name):
    write_clip(tmp_path / "live" / name, greys())
    table = with_files_examined(load_samples(tmp_path)).table
    assert table["video", "frame", PROBLEM].rows() == [(f"live/{name}", n, None) for n in "012"]
    pictures = [picture for _, _, picture in decode_rows(list(enumerate(table.to_dicts())))]
    assert [picture.mean() for picture in pictures] == pytest.approx(SHADES, abs=3)


def test_a_still_with_a_frame_number_stays_a_still(tmp_path):
    Image.fromarray(greys()[0]).save(tmp_path / "7.png")
    (tmp_path / "list.csv").write_text("path,label,video,frame\n7.png,live,take,7")
    [row] = with_files_examined(load_samples(tmp_path / "list.csv")).table.to_dicts()
    [(_, _, picture)] = decode_rows([(0, row)])
    assert (row["video"], row["frame"], picture.mean()) == ("take", "7", SHADES[0])


def test_two_sets_may_hold_an_animation_under_one_path(tmp_path):
    for name in "ab":
        write_clip(tmp_path / name / "live/1.png", greys())
    table = with_files_examined(load_samples([tmp_path / "a", tmp_path / "b"])).table
    assert table["video"].to_list() == ["a/live/1.png"] * 3 + ["b/live/1.png"] * 3


def test_a_copy_of_a_later_frame_is_found(tmp_path):
    blocks = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    frames = list(blocks.repeat(8, 1).repeat(8, 2))
    write_clip(tmp_path / "live/clip.webp", frames)
    Image.fromarray(frames[2]).save(tmp_path / "live/still.jpg", quality=95)
    first, _, last, still = with_files_examined(load_samples(tmp_path)).table[COPY]
    assert first != last == still


def test_per_frame_scores_each_frame_of_an_animation(tmp_path):
    write_warmth(tmp_path / "detector")
    write_clip(tmp_path / "clip.png", [flat(warmth) for warmth in (20, -20, 5)])
    out = tmp_path / "scores.csv"
    succeed("score", tmp_path / "detector", tmp_path / "clip.png", "--per-frame", "--out", out)
    scores = [float(row["score"]) for row in read_rows(out)]
    assert scores == pytest.approx([score_of(warmth) for warmth in (20, -20, 5)])
