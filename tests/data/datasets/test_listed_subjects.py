"""Public lists give a path and a label, and no subject."""

import pytest
from cefa_tree import cefa_videos
from dataset_trees import casia_names, msu_names, read, replay_names, touch
from helpers import write_rows

from padlab.data.checks.findings import examine

NAMES = {
    "cefa": lambda: [f"{video}/profile/0001.jpg" for video, _ in cefa_videos(3, 2, 1)],
    "challenge": lambda: ["train/1_186_3_1_4/profile/1.jpg", "train/2_001_1_1_1/profile/1.jpg"],
    "oulu": lambda: ["Train_files/1_1_01_1.avi", "Test_files/2_3_36_4.avi"],
    "nuaa": lambda: ["ClientRaw/0001/a.jpg", "ImposterRaw/0002/b.jpg"],
    "casia": casia_names,
    "msu": msu_names,
    "replay": replay_names,
}


def listed(folder, names, **columns):
    rows = [{"path": name, "label": "attack", **columns} for name in names]
    return read(write_rows(folder / "list.csv", rows)).table


@pytest.mark.parametrize("key", NAMES)
def test_a_list_gets_the_subjects_that_the_folder_has(tmp_path, key):
    expected = read(touch(tmp_path, NAMES[key]())).table["path", "subject"]
    assert listed(tmp_path, expected["path"])["path", "subject"].equals(expected)


def test_one_person_on_two_sides_is_a_leak(tmp_path):
    rows = [
        {"path": f"AF\\AF-300\\1_300_{video}\\profile\\1.jpg", "label": label, "split": split}
        for video, label, split in (("1_1_1", "live", "val"), ("3_1_2", "spoof", "test"))
    ]
    table = read(write_rows(tmp_path / "list.csv", rows)).table
    [leak] = examine(table).leaks
    assert leak.code == "leak" and leak.endswith(": AF-300 (dev and test).")


def test_two_sets_keep_their_subjects_distinct_and_other_files_get_none(tmp_path):
    names = ["Train_files/1_1_01_1.avi", "ClientRaw/0001/a.jpg", "own/1.jpg"]
    assert listed(tmp_path, names)["subject"].to_list() == ["oulu-npu/01", "nuaa/0001", None]


def test_the_users_own_subjects_are_kept(tmp_path):
    assert listed(tmp_path, NAMES["oulu"](), subject="anna")["subject"].to_list() == ["anna"] * 2
