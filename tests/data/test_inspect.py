import shutil

import av
import numpy as np
import polars as pl
import pytest
from dataset_trees import checked, read
from helpers import picture, raises, read_rows, refusal, succeed, write_rows
from PIL import Image
from sklearn.metrics import roc_curve

from padlab.data.checks.shortcuts import find_shortcuts
from padlab.data.file_facts import with_files_examined
from padlab.tables.columns import with_optional_columns


def write_set(folder, size=lambda attack, n: 24, suffix=lambda attack: "jpg", device=None):
    """Pictures that are alike in both classes: ten subjects to train on and five to test."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(60):
        attack = number % 2
        path = f"{number}.{suffix(attack)}"
        Image.fromarray(picture(rng, False, size(attack, number))).save(folder / path)
        rows.append(
            {
                "path": path,
                "label": ("live", "spoof")[attack],
                "subject": number // 4,
                "split": "train" if number < 40 else "test",
                "device": device(attack) if device else f"phone-{number % 3}",
            }
        )
    return write_rows(folder / "manifest.csv", rows)


def run_notes(manifest):
    return " ".join(checked(with_files_examined(read(manifest))).notes)


def test_a_clean_set_is_counted_and_has_no_findings(tmp_path):
    manifest = write_set(tmp_path)
    shown = succeed("inspect", manifest).out
    lines = [line.split() for line in shown.splitlines()]
    assert ["train", "20", "20", "-", "10"] in lines
    assert ["all", "30", "30", "-", "15"] in lines
    assert ["phone-0", "10", "10", "14", "6"] in lines
    assert "The checks found nothing." in shown
    assert run_notes(manifest) == ""


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        ({"size": lambda attack, n: 24 + 8 * attack}, "Picture size alone"),
        ({"size": lambda attack, n: 16 + n + 70 * attack}, "Picture size alone"),
        ({"suffix": lambda attack: ("jpg", "png")[attack]}, "File type alone"),
        ({"device": lambda attack: ("kiosk", "phone")[attack]}, "The camera (device) alone"),
    ],
)
def test_inspect_and_run_name_the_same_shortcut(tmp_path, options, sentence):
    manifest = write_set(tmp_path, **options)
    sentence += " predicts the class with 100% balanced accuracy"
    assert f"Shortcut: {sentence}" in succeed("inspect", manifest).out
    assert sentence in run_notes(manifest)


def facts(live, **columns):
    table = {
        "path": [str(number) for number in range(len(live))],
        "label": np.where(live, "bona_fide", "attack"),
        "source_root": "/",
        **{"_problem": None, "_width": 9, "_height": 9, "_file_type": "PNG", "_file_bytes": 9},
    }
    return with_optional_columns(pl.DataFrame(table | columns))


def test_properties_that_are_independent_of_the_class_are_rarely_called_shortcuts():
    rng = np.random.default_rng(0)
    alarms = 0
    for count in rng.integers(6, 200, 100):
        table = facts(
            rng.random(count) < rng.uniform(0.1, 0.9),
            device=rng.integers(rng.integers(2, 60), size=count).astype(str),
            _width=rng.integers(100, 200, count),
            _file_bytes=rng.integers(1000, 9000, count),
        )
        alarms += bool(find_shortcuts(table))
    assert alarms <= 3


def test_a_cuts_accuracy_is_the_best_on_scikit_learns_roc_curve():
    rng = np.random.default_rng(0)
    live = rng.random(400) < 0.2
    width = rng.normal(3000 + 800 * live, 500).astype(int)
    false_positives, true_positives, _ = roc_curve(live, width)
    best = (1 + true_positives - false_positives).max() / 2
    assert f"{best:.0%} balanced" in find_shortcuts(facts(live, _width=width))[0]


def test_frames_of_two_videos_are_no_evidence_of_a_shortcut():
    live = np.arange(100) < 50
    assert find_shortcuts(facts(live, device=live.astype(str)))
    assert not find_shortcuts(facts(live, device=live.astype(str), video=live.astype(str)))


def test_a_copy_on_two_sides_is_a_leak_and_a_copy_with_two_labels_is_named(tmp_path):
    manifest = write_set(tmp_path)
    shutil.copy(tmp_path / "0.jpg", tmp_path / "58.jpg")
    shutil.copy(tmp_path / "2.jpg", tmp_path / "3.jpg")
    shown = succeed("inspect", manifest).out
    assert "two sides of the split: 0.jpg (train) = 58.jpg (test)." in shown
    assert "both labels: 2.jpg (bona_fide) = 3.jpg (attack)" in shown
    assert "refuses this split" in shown
    with raises("leak", "0.jpg (train) = 58.jpg (test)"):
        run_notes(manifest)


def test_unreadable_files_are_listed_and_empty_ones_are_no_leak(tmp_path):
    manifest = write_set(tmp_path)
    for name in ("0.jpg", "59.jpg"):
        (tmp_path / name).write_bytes(b"")
    assert "cannot be read, 2 in all" in run_notes(manifest)
    (tmp_path / "1.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:-100])
    (tmp_path / "2.jpg").unlink()
    shown = succeed("inspect", manifest, "--unreadable", tmp_path / "bad.csv").out
    assert "cannot be read, 4 in all" in shown
    assert "Leak" not in shown
    problems = {row["path"]: row["problem"] for row in read_rows(tmp_path / "bad.csv")}
    assert list(problems) == ["0.jpg", "1.jpg", "2.jpg", "59.jpg"]
    assert "truncated" in problems["1.jpg"]
    assert problems["2.jpg"] == "file not found"


def test_videos_are_opened_and_their_size_is_checked(tmp_path):
    rng = np.random.default_rng(0)
    for kind, size in (("live", 32), ("spoof", 48)):
        (tmp_path / kind).mkdir()
        for number in range(5):
            with av.open(tmp_path / kind / f"{number}.mp4", "w") as video:
                stream = video.add_stream("mpeg4", rate=10, width=size, height=size)
                for _ in range(4):
                    video.mux(stream.encode(av.VideoFrame.from_ndarray(picture(rng, False, size))))
                video.mux(stream.encode())
    (tmp_path / "live" / "bad.mp4").write_bytes(b"no video")
    shown = succeed("inspect", tmp_path, "--frames", "2").out
    assert "1 in all: live/bad.mp4" in shown
    assert "100% of bona fide captures and 0% of attacks are 32×32" in shown
    assert "Duplicates" not in shown
    assert "11 rows name no subject" in shown


def test_a_split_with_one_class_is_named(tmp_path):
    rows = [{"path": f"{n}.jpg", "label": "live", "split": "test"} for n in range(2)]
    shown = succeed("inspect", write_rows(tmp_path / "m.csv", rows), "--quick").out
    assert "The test split has no attacks." in shown
    assert "Not checked with --quick" in shown


def test_values_stay_text_and_many_are_summed(tmp_path):
    rows = [{"path": f"{n}.jpg", "label": "live", "site": f"\x1b[2J[red]{n:02}"} for n in range(25)]
    shown = succeed("inspect", write_rows(tmp_path / "m.csv", rows), "--quick").out
    assert "\x1b" not in shown
    assert "[red]00" in shown
    assert ["(5", "more", "values)", "5", "0"] in [line.split() for line in shown.splitlines()]


def test_a_file_is_not_replaced_unasked(manifest, tmp_path):
    (tmp_path / "old.csv").touch()
    assert "--overwrite" in refusal(
        "inspect", manifest, "--manifest", tmp_path / "old.csv", code="output_exists"
    )


def test_the_input_is_never_replaced(manifest):
    for data in (manifest, manifest.parent):
        assert "input" in refusal(
            "inspect", data, "--manifest", manifest, "--overwrite", code="bad_output"
        )
