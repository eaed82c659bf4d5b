import shutil
import subprocess
import sys

import numpy as np
from helpers import SHARED, needs_shared, refusal, succeed
from PIL import Image

from padlab.training.fingertips.sheet import MOST_TILES, _worth_showing
from padlab.training.fingertips.survey import FoundBoxes


def pixels_of(sheet, colour):
    return (np.asarray(Image.open(sheet)) == colour).all(axis=-1).sum()


def test_misses_are_counted_by_group(finger_manifest, tmp_path):
    sheet = tmp_path / "sheet.png"
    options = ("--modality", "finger", "--by", "skin_tone", "--limit", 16, "--out", sheet)
    lines = succeed("roi", "show", finger_manifest, *options).out.splitlines()
    assert lines[0].startswith("16 synthetic captures: no box in 0.0% (0/16)")
    assert lines[0].endswith("100.0% (16/16)")
    assert lines[1].startswith("  skin_tone=brown: no box") and len(lines) == 5
    assert pixels_of(sheet, (0x20, 0xF0, 0x60)) > 16 * 500
    assert sheet.stat().st_mode & 0o077 == 0
    assert "--overwrite" in refusal("roi", "show", finger_manifest, *options, code="output_exists")


def test_walls_and_broken_files_are_shown_without_torch(tmp_path):
    Image.new("RGB", (90, 60), "tan").save(tmp_path / "wall.png")
    (tmp_path / "empty.jpg").touch()
    sheet = tmp_path / "out" / "sheet.png"
    code = "import sys; sys.modules['torch'] = None; from padlab.cli.app import main; main()"
    arguments = ["roi", "show", tmp_path, "--modality", "finger", "--out", sheet]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.stdout == "2 captures: no box in 100.0% (1/1); 1 unreadable\n", done.stderr
    assert pixels_of(sheet, (0x20, 0xF0, 0x60)) == 0 < pixels_of(sheet, (0xC0, 0x28, 0x28))


def test_the_sheet_never_replaces_a_capture(tmp_path):
    Image.new("RGB", (90, 60)).save(tmp_path / "a.png")
    assert "input" in refusal(
        "roi", "show", tmp_path, "--out", tmp_path / "a.png", "--overwrite", code="bad_output"
    )
    assert ".png or .jpg" in refusal(
        "roi", "show", tmp_path, "--out", tmp_path / "a.csv", code="bad_output"
    )


def test_a_full_sheet_starts_with_the_failures():
    findings = [FoundBoxes("", boxes=[] if n % 100 == 99 else [(0, 0, 1, 1)]) for n in range(300)]
    shown = _worth_showing(findings)
    assert shown[:3] == [99, 199, 299] and len(set(shown)) == MOST_TILES


@needs_shared
def test_faces_are_shown_too(tmp_path):
    shutil.copy(min((SHARED / "london").rglob("*.jpg")), tmp_path)
    assert "(0/1)" in succeed("roi", "show", tmp_path, "--out", tmp_path / "sheet.png").out
    assert pixels_of(tmp_path / "sheet.png", (0x20, 0xF0, 0x60)) > 200
