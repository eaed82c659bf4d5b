"""Folders and lists as data set hubs export them."""

import pytest
from helpers import raises

import padlab


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "metadata.jsonl",
            '{"file_name": "0.png", "label": "live"}\n{"file_name": "1.png", "label": "spoof"}',
        ),
        ("metadata.csv", "file_name,label\n0.png,live\n1.png,spoof"),
        ("_classes.csv", "filename, fake, real\n0.png, 0, 1\n1.png, 1, 0"),
    ],
)
def test_a_table_in_each_splits_folder_gives_the_labels(tmp_path, name, content):
    for split in ("train", "valid"):
        (tmp_path / split).mkdir()
        (tmp_path / split / name).write_text(content)
        (tmp_path / split / "0.png").touch()
    assert padlab.load_samples(tmp_path).table["path", "label", "split"].rows() == [
        ("train/0.png", "bona_fide", "train"),
        ("train/1.png", "attack", "train"),
        ("valid/0.png", "bona_fide", "dev"),
        ("valid/1.png", "attack", "dev"),
    ]


def test_a_row_of_two_classes_is_refused(tmp_path):
    (tmp_path / "0.png").touch()
    (tmp_path / "_classes.csv").write_text("filename,fake,real\n0.png,1,1")
    with raises("bad_value", "exactly one"):
        padlab.load_samples(tmp_path)


@pytest.mark.parametrize("folders", [("set/real", "set/fake"), ("set/a", "set/b")])
def test_a_list_for_each_class_is_one_set(tmp_path, folders):
    lists = [tmp_path / "real.txt", tmp_path / "fake.txt"]
    for path, folder in zip(lists, folders, strict=True):
        path.write_text(f"{folder}/0.png\n{folder}/1.png\n")
    table = padlab.load_samples(lists).table
    assert table["label", "dataset"].rows() == [("bona_fide", None)] * 2 + [("attack", None)] * 2
