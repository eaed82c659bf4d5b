"""Damaged names and lists are read by the rules or refused, and never crash a reader."""

import contextlib
import random
import re

import pytest
from cefa_tree import cefa_videos
from dataset_trees import casia_names, msu_names, oulu_names, read, replay_names, touch

from padlab.data.datasets.known import read_known_set
from padlab.support.advice import codes
from padlab.support.errors import PadlabError

PIECES = [*"0123456789_-/. aRé٣K", "", "__", "_1", "HR_", "real", "attack", "\n", "{}", "9" * 30]


def field(path, folder, position):
    return re.split(r"[_.]", path.split("/")[folder])[position]


def is_live_in_cefa(path):
    return path.split("/")[-3].count("_") == 4 and field(path, -3, 4) == "1"


SETS = {
    "cefa": ([f"{video}/profile/0001.jpg" for video, _ in cefa_videos()], is_live_in_cefa),
    "cefa-challenge": (
        [f"train/{race}_007_{v}/profile/1.jpg" for race in "123" for v in ("1_1_1", "3_1_4")],
        is_live_in_cefa,
    ),
    "oulu-npu": (list(oulu_names([1, 21, 36])), lambda path: field(path, -1, 3) == "1"),
    "replay-attack": (list(replay_names()), lambda path: path.split("/")[-2].lower() == "real"),
    "casia-fasd": (
        list(casia_names()),
        lambda path: path.split("/")[-1].upper() in ("1.AVI", "2.AVI", "HR_1.AVI"),
    ),
    "msu-mfsd": (list(msu_names()), lambda path: field(path, -1, 0).lower() == "real"),
    "nuaa": (
        [f"{side}Raw/0001/0001_00_00_01_0.jpg" for side in ("Client", "Imposter")],
        lambda path: path.split("/")[-3].lower() == "clientraw",
    ),
    "lcc-fasd": (
        [f"LCC_FASD_training/{side}/1.png" for side in ("real", "spoof")],
        lambda path: path.split("/")[-2].lower() == "real",
    ),
}


def damaged(text, rng):
    for _ in range(rng.randint(1, 2)):
        start = rng.randrange(len(text))
        text = text[:start] + rng.choice(PIECES) + text[start + rng.randint(0, 1) :]
    return text.upper() if rng.random() < 0.1 else text


@pytest.mark.parametrize("key", SETS)
def test_a_damaged_name_is_labelled_by_the_rules_or_left_out(key, tmp_path):
    names, is_live = SETS[key]
    rng = random.Random(key)
    # Whole names outnumber the damaged ones, or the folder would be refused as a whole.
    paths = [f"copy{number}/{rng.choice(names)}" for number in range(3000)]
    fuzzed = {damaged(rng.choice(names), rng) for _ in range(2000)}
    samples = read_known_set(tmp_path, sorted({*paths, *fuzzed}), None)
    table = samples.table
    assert set(table["dataset"]) == {key}
    assert 0 < len(fuzzed & set(table["path"])) < len(fuzzed)
    assert "rows_left_out" in codes(samples.notes)
    for path, label in table["path", "label"].rows():
        assert label == ("bona_fide" if is_live(path) else "attack"), path
    for column in {"subject", "split"} & set(samples.to_frame().columns):
        assert table[column].null_count() == 0


@pytest.mark.parametrize(
    ("capture", "lists"),
    [
        ("dev/003000/profile/1.jpg", {"4@1_dev_ref.txt": "dev/003000 1\ndev/003001 0"}),
        (next(msu_names()), {"train_sub_list.txt": "01\n02", "test_sub_list.txt": "03\n04"}),
        (
            "ClientRaw/0001/1.jpg",
            {
                f"{s}_{p}_raw.txt": f"0001\\{p}.jpg"
                for s in ("client", "imposter")
                for p in ("train", "test")
            },
        ),
        (
            "Data/train/1/live/1.jpg",
            {
                "metas/intra_test/train_label.json": f'{{"Data/train/1/live/1.jpg": {[0] * 44}}}',
                "metas/intra_test/test_label.json": "{}",
                "Data/train/1/live/1_BB.txt": "1 2 30 40 0.9",
            },
        ),
    ],
)
def test_a_damaged_list_is_read_or_refused(capture, lists, tmp_path):
    touch(tmp_path, [capture, *lists])
    rng = random.Random(0)
    outcomes = []
    for _ in range(25):
        spoiled = rng.choice(list(lists))
        for name, text in lists.items():
            (tmp_path / name).write_text(damaged(text, rng) if name == spoiled else text, "utf-8")
        with contextlib.suppress(PadlabError):
            outcomes.append(read(tmp_path).table["path"].to_list())
    assert outcomes
    assert all(paths == [capture] for paths in outcomes)
