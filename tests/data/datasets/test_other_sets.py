import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from dataset_trees import (
    casia_names,
    checked,
    msu_names,
    oulu_names,
    read,
    replay_names,
    split_up,
    touch,
    videos_by_split,
)
from helpers import SHARED, needs_shared, picture, raises, refusal, succeed
from PIL import Image

from padlab.data.checks.findings import examine
from padlab.data.samples import box_of


@pytest.fixture(scope="module")
def oulu(tmp_path_factory):
    return touch(tmp_path_factory.mktemp("oulu"), oulu_names())


@pytest.mark.parametrize(
    ("protocol", "videos"),
    [
        (None, (1800, 1350, 1800)),
        ("1", (1200, 900, 600)),
        ("2", (1080, 810, 1080)),
        *((f"3-{phone}", (1500, 1125, 300)) for phone in range(1, 7)),
        *((f"4.{phone}", (600, 450, 60)) for phone in range(1, 7)),
    ],
)
def test_oulu_protocols_have_the_published_counts(oulu, protocol, videos):
    samples = split_up(read(oulu, protocol=protocol))
    assert videos_by_split(samples.table) == videos
    assert examine(samples.table).leaks == []


def test_oulu_protocol_4_tests_only_what_is_unseen(oulu):
    table = read(oulu, protocol="4-2").table
    fitted, tested = (
        table.filter(pl.col("split").is_in(["train", "dev"])),
        table.filter(split="test"),
    )
    assert (set(tested["device"]), set(tested["session"])) == ({"phone-2"}, {"3"})
    for column in ("device", "session", "instrument", "subject"):
        assert not set(fitted[column].drop_nulls()) & set(tested[column])
    assert {(path[-5], label, kind) for path, label, kind in table[:, :3].rows()} == {
        ("1", "bona_fide", None),
        *((file, "attack", "print") for file in "23"),
        *((file, "attack", "replay") for file in "45"),
    }


def test_holding_out_a_phone_gives_oulus_own_protocol_3(oulu):
    held = split_up(read(oulu), hold_out=["device=phone-4"]).table
    assert held["split"].equals(read(oulu, protocol="3-4").table["split"])


def test_an_unknown_protocol_lists_the_known_ones(oulu, manifest):
    assert "3-1, 3-2" in refusal("inspect", oulu, "--protocol", "3", code="unknown_name")
    assert "--protocol" in refusal("inspect", manifest, "--protocol", "1", code="unused_option")
    assert "--protocol" in refusal(
        "inspect", manifest.parent, "--protocol", "1", code="unused_option"
    )


def test_replay_attack(tmp_path):
    samples = read(touch(tmp_path, replay_names()))
    assert videos_by_split(samples.table) == (360, 360, 480)
    kinds = {None: 200, "print": 200, "mobile": 400, "highdef": 400}
    assert Counter(samples.table["attack_type"]) == kinds
    assert samples.table["subject"].n_unique() == 50
    [enrolment] = samples.notes
    assert enrolment.startswith("100 files are in parts of Replay-Attack that padlab does not use")


def test_casia_subjects_restart_in_test_and_dev_comes_from_train(tmp_path):
    samples = read(touch(tmp_path, casia_names()))
    assert videos_by_split(samples.table) == (240, 0, 360)
    own = samples.table.filter(subject="train-08")
    assert own["device"].to_list() == ["normal", "low"] * 4 + ["high"] * 4
    assert {path.split("/")[-1][:-4]: kind for path, kind in own["path", "attack_type"].rows()} == {
        **dict.fromkeys(("1", "2", "HR_1")),
        **dict.fromkeys(("3", "4", "HR_2"), "warped_photo"),
        **dict.fromkeys(("5", "6", "HR_3"), "cut_photo"),
        **dict.fromkeys(("7", "8", "HR_4"), "replay"),
    }
    split = split_up(samples).table
    assert videos_by_split(split) == (180, 60, 360)
    assert examine(split).leaks == []


@needs_shared
def test_msu_from_its_real_lists(tmp_path):
    lists = SHARED / "layouts" / "msu-mfsd"
    real, attacks = ((lists / f"msu_mfsd_mod_{k}vids.txt").read_text() for k in ("real", "attack"))
    touch(tmp_path / "scene01", [*real.split(), *attacks.split()])
    for name in ("train_sub_list.txt", "test_sub_list.txt"):
        (tmp_path / name).write_bytes((lists / name).read_bytes())
    table = read(tmp_path).table
    assert videos_by_split(table) == (120, 0, 160)
    live = {f"scene01/{name[2:]}" for name in real.split()}
    assert set(table.filter(label="bona_fide")["path"]) == live
    assert set(Counter(table["attack_type"]).values()) == {70}


def test_msu_without_its_lists_claims_no_official_split(tmp_path):
    samples = read(touch(tmp_path, msu_names()))
    assert samples.official_protocol is None
    assert "split" not in samples.to_frame()
    assert "train_sub_list.txt" in refusal(
        "inspect", tmp_path, "--protocol", "official", code="bad_data_set"
    )
    (tmp_path / "train_sub_list.txt").write_text("01\nclient2\n")
    assert "line 2" in refusal("inspect", tmp_path, code="bad_data_set")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_saved_by_an_editor_gives_the_same_split(tmp_path, encoding):
    touch(tmp_path, msu_names())
    (tmp_path / "train_sub_list.txt").write_bytes("01 \r\n\r\n2\r\n003\r\n".encode(encoding))
    (tmp_path / "test_sub_list.txt").write_bytes("04\n05".encode(encoding))
    assert videos_by_split(read(tmp_path).table) == (24, 0, 16)


def test_nuaas_official_leak_is_kept_and_reported_also_from_a_saved_manifest(tmp_path):
    rng = np.random.default_rng(0)
    for side in ("Client", "Imposter"):
        for split, session in (("train", 1), ("test", 3)):
            names = [f"{s:04}/{s:04}_00_00_0{session}_{n}.jpg" for s in range(1, 6) for n in (0, 1)]
            folder = touch(tmp_path / "raw" / f"{side}Raw", names)
            for name in names:
                Image.fromarray(picture(rng, side == "Imposter", 32)).save(folder / name)
            lines = "\r\n".join(names).replace("/", "\\")
            (tmp_path / "raw" / f"{side.lower()}_{split}_raw.txt").write_text(lines)
    shown = succeed("inspect", tmp_path / "raw", "--manifest", tmp_path / "nuaa.csv").out
    assert "0001 (train and test)" in shown
    assert "keeps this split" in shown
    arguments = ("--model", "lbp", "--size", "32", "--roi", "none", "--out", tmp_path / "run")
    succeed("run", tmp_path / "nuaa.csv", *arguments)
    assert "The official split leaks" in (tmp_path / "run" / "report.html").read_text()
    own_split = checked(split_up(read(tmp_path / "raw", protocol="none")))
    assert own_split.official_protocol is None
    assert not any("leaks" in note for note in own_split.notes)


def test_lcc_fasd_warns_of_the_leak_that_its_names_cannot_show(tmp_path):
    parts = {"training": "train", "development": "dev", "evaluation": "test"}
    names = {
        f"LCC_FASD/LCC_FASD_{part}/{side}/1.png": (label, split)
        for part, split in parts.items()
        for side, label in (("real", "bona_fide"), ("spoof", "attack"))
    }
    samples = read(touch(tmp_path, names))
    assert {p: tuple(rest) for p, *rest in samples.table["path", "label", "split"].rows()} == names
    assert samples.official_protocol == "LCC-FASD"
    assert samples.notes[0].code == "unnamed_subjects"


def test_lcc_fasd_names_its_subjects_so_a_split_can_keep_them_apart(tmp_path):
    names = [
        f"LCC_FASD_{part}/{side}/{camera}_id{person}_s0_15.png"
        for part in ("training", "development", "evaluation")
        for side, camera in (("real", "UNKNOWN"), ("spoof", "FT720P_G780_REDMI4X"))
        for person in range(10)
    ]
    root = touch(tmp_path, names)
    assert set(read(root).table["subject"]) == set("0123456789")
    assert split_up(read(root)).people_warning.code == "leak"
    assert split_up(read(root, protocol="none")).people_warning is None


def write_celeba_lists(root, folder, entries):
    (root / "metas" / folder).mkdir(parents=True, exist_ok=True)
    for split in ("train", "test"):
        own = {
            name: [1] * 40 + [kind, kind % 4 + 1, kind % 2 + 1, int(kind > 0)]
            for name, kind in entries.items()
            if f"/{split}/" in name
        }
        (root / "metas" / folder / f"{split}_label.json").write_text(json.dumps(own))


def test_celeba_spoof_labels_come_from_its_lists_and_boxes_are_rescaled(tmp_path):
    entries = {
        "Data/test/7/live/000001.png": 0,
        "Data/test/7/spoof/000002.png": 10,
        "Data/train/4980/spoof/000003.jpg": 3,
        "Data/train/4980/spoof/000004.jpg": 9,
    }
    touch(tmp_path, [*entries, "Data/train/1/live/unlisted.jpg"])
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (448, 112)).save(tmp_path / "Data/test/7/live/000001.png")
    Image.new("RGB", (448, 112)).save(tmp_path / "Data/train/4980/spoof/000003.jpg", exif=turned)
    for name in ("Data/test/7/live/000001", "Data/train/4980/spoof/000003"):
        (tmp_path / f"{name}_BB.txt").write_text("10 20 100 120 0.99\n")
    write_celeba_lists(tmp_path, "intra_test", {**entries, "Data/test/9/live/gone.png": 0})
    samples = read(tmp_path)
    assert samples.table["label", "attack_type", "subject", "split"].rows() == [
        ("bona_fide", None, "7", "test"),
        ("attack", "3d_mask", "7", "test"),
        ("attack", "a4", "4980", "train"),
        ("attack", "phone", "4980", "train"),
    ]
    assert samples.table["lighting", "environment"].rows() == [
        *((None, None), ("back", "indoor"), ("dark", "outdoor"), ("strong", "outdoor"))
    ]
    boxes = [box_of(row) for row in samples.table.to_dicts()]
    assert boxes == [(20, 10, 200, 60), None, (5, 40, 50, 240), None]
    assert [note.split()[0] for note in samples.notes] == ["1", "1", "2", "4"]

    write_celeba_lists(tmp_path, "protocol1", dict(list(entries.items())[1:3]))
    assert read(tmp_path, protocol="1").table["attack_type"].to_list() == ["3d_mask", "a4"]
    (tmp_path / "metas/intra_test/test_label.json").write_text('{"Data/test/7/live/1.png": [0]}')
    with raises("bad_data_set", "test_label.json") as caught:
        read(tmp_path)
    assert "Data/test/7/live/1.png" in str(caught.value)


def test_a_users_own_folders_are_not_taken_for_celeba_spoof(tmp_path):
    samples = read(touch(tmp_path, ["data/train/1/live/a.jpg", "data/test/2/spoof/b.jpg"]))
    assert "dataset" not in samples.to_frame()


def test_strays_are_counted_and_a_folder_of_mostly_strays_is_refused(tmp_path):
    touch(tmp_path, ["train_release/1/1.avi", "train_release/1/3.avi", "train_release/1/9.avi"])
    assert "left out: train_release/1/9.avi" in read(tmp_path).notes[0]
    touch(tmp_path, ["live/1.jpg", "spoof/1.jpg"])
    assert "no part" in refusal("inspect", tmp_path, code="bad_layout")
    touch(tmp_path, ["Test_files/1_1_36_1.avi"])
    assert "OULU-NPU, CASIA-FASD" in refusal("inspect", tmp_path, code="bad_layout")
