import json
import subprocess
import sys
from pathlib import Path

import pytest
from clips import encode
from helpers import read_rows, refusal, succeed, write_rows
from warmth import flat, png, score_of, write_warmth


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_warmth(Path("detector"))
    for name, warmth in {"live/1": 20, "live/2": -5, "print/1": -20}.items():
        path = Path("data", f"{name}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(flat(warmth)))


def scored(*arguments, detector="detector"):
    succeed("score", detector, *arguments, "--out", "scores.csv", "--overwrite")
    return read_rows(Path("scores.csv"))


def test_class_folders_give_a_table_that_the_suggested_command_audits():
    said = succeed("score", "detector", "data", "--out", "scores.csv").err
    suggested = said.split("Next: padlab ")[1].split()
    overall = json.loads(succeed(*suggested, "--json").out)["overall"]
    assert (overall["bpcer"]["errors"], overall["bpcer"]["total"]) == (1, 2)
    assert (overall["apcer"]["print"]["errors"], overall["apcer"]["print"]["total"]) == (0, 1)


def test_class_folders_and_their_files_can_be_named_one_by_one():
    rows = scored("data/live", "data/print/1.png")
    assert [(row["path"], row["label"], row["attack_type"]) for row in rows] == [
        ("data/live/1.png", "bona_fide", ""),
        ("data/live/2.png", "bona_fide", ""),
        ("data/print/1.png", "attack", "print"),
    ]
    assert [float(row["score"]) for row in rows] == pytest.approx([*map(score_of, (20, -5, -20))])


def test_a_stray_file_is_scored_and_named_and_no_label_is_made_up():
    Path("data/stray.png").write_bytes(b"")
    Path("data").rename("real")
    said = succeed("score", "detector", "real", "--out", "scores.csv").err
    rows = read_rows(Path("scores.csv"))
    assert "No labels were read" in said and "stray.png" in said
    assert "label" not in rows[0]
    assert [row["decision"] for row in rows] == ["bona_fide", "attack", "attack", "no_decision"]


def test_a_folders_manifest_is_used_and_never_overwritten():
    write_rows(Path("data/manifest.csv"), [{"path": "live/2.png", "device": "a"}])
    outcome = succeed("score", "detector", "data")
    assert outcome.out == f"attack       {score_of(-5):.4f}  live/2.png\n"
    assert "leaves out 2" in outcome.err
    message = refusal(
        "score", "detector", "data", "--out", "data/manifest.csv", "--overwrite", code="bad_output"
    )
    assert "input data/manifest.csv" in message


def test_a_pattern_names_columns_and_a_filter_uses_them():
    [row] = scored("data", "--path-pattern", "{label}/{subject}.png", "--where", "subject=2")
    assert (row["path"], row["label"]) == ("live/2.png", "bona_fide")


def test_a_video_is_one_row_or_one_for_each_frame():
    Path("clip.mp4").write_bytes(encode([flat(w) for w in (-30, 30, 15) for _ in range(4)]))
    [whole] = scored("clip.mp4", "--frames", 3)
    frames = scored("clip.mp4", "--frames", 3, "--per-frame")
    assert [row["frame"] for row in frames] == ["2", "6", "10"]
    assert [row["decision"] for row in frames] == ["attack", "bona_fide", "bona_fide"]
    assert whole["score"] == frames[2]["score"]


def test_group_fills_in_for_rows_that_have_none():
    write_warmth(Path("grouped"), by_group={"dark": 0.6, "light": 0.95})
    rows = [{"path": "data/live/1.png", "tone": tone} for tone in ("Dark", "")]
    write_rows(Path("list.csv"), rows)
    assert "data/live/1.png: " in refusal("score", "grouped", "list.csv", code="unknown_group")
    rows = scored("list.csv", "--group", "LIGHT", detector="grouped")
    assert [(row["processed_as"], row["decision"]) for row in rows] == [
        ("dark", "bona_fide"),
        ("light", "attack"),
    ]
    assert "--group" in refusal(
        "score", "detector", "data", "--group", "dark", code="unused_option"
    )


def test_scoring_one_image_loads_no_library_that_it_does_not_use():
    command = [sys.executable, "-X", "importtime", "-m", "padlab", "score", "detector"]
    done = subprocess.run([*command, "data/live/1.png"], capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"av", "fastapi", "matplotlib", "onnx", "scipy", "sklearn", "torch"}


def test_the_suggested_audit_uses_each_groups_threshold():
    write_warmth(Path("grouped"), by_group={"dark": 0.6, "light": 0.95})
    said = succeed("score", "grouped", "data", "--group", "light", "--out", "scores.csv").err
    suggested = said.split("Next: padlab ")[1].split()
    assert json.loads(succeed(*suggested, "--json").out)["overall"]["bpcer"]["errors"] == 2


@pytest.mark.parametrize("second", ["subject=take", "Subject=take", "video=person"])
def test_a_column_that_is_mapped_twice_is_refused(second):
    write_rows(Path("list.csv"), [{"path": "data/live/1.png", "person": "anna", "take": "1"}])
    mapped = ("--column", "subject=person", "--column", second)
    refusal("score", "detector", "list.csv", *mapped, code="conflicting_options")
