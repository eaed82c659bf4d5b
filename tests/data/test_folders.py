import random

import polars as pl
import pytest
from helpers import raises

from padlab import audit
from padlab.data.sources import load_samples
from padlab.data.splitting.units import find_units
from padlab.support.advice import codes


def read(root, names, **options):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return load_samples(root, **options).table


def test_classes_splits_and_attack_types_come_from_folders_at_any_depth(tmp_path):
    names = ["Train/x/LIVE/1.JPG", "test/Spoof/Print/y/2.png", "val/Bona Fide/3.jpg"]
    assert read(tmp_path, names)["label", "attack_type", "split"].rows() == [
        ("bona_fide", None, "train"),
        ("attack", "print", "test"),
        ("bona_fide", None, "dev"),
    ]


def test_system_files_are_passed_over(tmp_path):
    junk = ["live/._1.jpg", "live/Thumbs.db", "live/.DS_Store", "__MACOSX/live/1.jpg"]
    assert read(tmp_path, ["live/1.jpg", *junk])["path"].to_list() == ["live/1.jpg"]


def test_a_pattern_turns_folders_into_columns(tmp_path):
    table = read(tmp_path, ["pixel/007/replay/1.jpg"], path_pattern="{device}/{subject}/{label}/*")
    assert table["device", "subject", "label", "attack_type"].rows() == [
        ("pixel", "007", "attack", "replay")
    ]


@pytest.mark.parametrize(
    ("names", "pattern", "code", "message"),
    [
        (["misc/1.jpg"], None, "unknown_label", "misc"),
        (["live/spoof/1.jpg"], None, "conflicting_labels", "live/spoof"),
        (["train/live/1.jpg", "live/2.jpg"], None, "bad_layout", "live/2.jpg"),
        (["a/b/live/1.jpg"], "{device}/{label}/*", "bad_layout", "{device}/{label}/*"),
        (["0/1.jpg", "1/1.jpg"], "{label}/*", "unknown_label", "bona_fide_label"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, names, pattern, code, message):
    with raises(code, message):
        read(tmp_path, names, path_pattern=pattern)


def test_subjects_may_each_have_a_video_of_one_name(tmp_path):
    names = ["anna/live/take1/1.jpg", "anna/live/take2/1.jpg", "ben/live/take1/1.jpg"]
    table = read(tmp_path, names, path_pattern="{subject}/{label}/{video}/*")
    assert table["video"].to_list() == ["anna/take1", "take2", "ben/take1"]


def test_captures_in_formats_that_are_not_decoded_are_still_listed(tmp_path):
    names = ["live/1.jpg", "spoof/2.JXL", "spoof/3.wmv"]
    assert read(tmp_path, [*names, "spoof/notes.txt"])["path"].to_list() == names


def test_a_fault_in_a_folder_is_not_taken_for_a_lack_of_labels(tmp_path):
    for name in ("train/live/1.jpg", "spoof/2.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    with raises("bad_layout", "train, dev or test"):
        load_samples(tmp_path, labelled=False)


@pytest.mark.parametrize("labelled", [True, False])
def test_every_file_that_is_skipped_is_counted(tmp_path, labelled):
    others = ["live/anna.DNG", "spoof/ben.dng", "spoof/IMG_7", "live/.2.jpg"]
    read(tmp_path, ["live/1.jpg", "spoof/1.jpg", *others])
    [note] = load_samples(tmp_path, labelled=labelled).notes
    assert note.startswith("4 files are ")
    assert note.endswith("2 .dng, 1 hidden, 1 with no ending.")


@pytest.mark.parametrize("name", ["manifest.csv", "metadata.csv"])
def test_captures_that_a_folders_table_does_not_list_are_counted(tmp_path, name):
    (tmp_path / name).write_text(f"path,label\n./1.jpg,live\n{tmp_path / '2.jpg'},spoof")
    assert read(tmp_path, ["1.jpg", "2.jpg", "3.jpg", "more/4.jpg"]).height == 2
    assert "leaves out 2 other captures" in load_samples(tmp_path).notes[0]


LAYOUTS = {
    "SiW-Mv2": (
        ["Live", "Spoof/Makeup_Cosmetic", "Spoof/Replay", "Spoof/Silicone"],
        [(None,), ("Makeup_Cosmetic",), ("replay",), ("Silicone",)],
    ),
    "no known type": (["live", "spoof/paper"], [(None,), ("paper",)]),
    "types, then people": (
        ["live/anna", "spoof/paper/anna", "spoof/wax/ben"],
        [(None, "anna"), ("paper", "anna"), ("wax", "ben")],
    ),
    "people, then types": (
        ["live/anna", "spoof/anna/paper", "spoof/ben/wax"],
        [(None, "anna", None), (None, "anna", "paper"), (None, "ben", "wax")],
    ),
    "people above the class": (
        ["all/anna/live", "all/anna/spoof/paper", "all/ben/print"],
        [(None, "anna"), ("paper", "anna"), ("print", "ben")],
    ),
    "people or types": (["live/anna", "spoof/ben"], [(None, "anna"), (None, "ben")]),
    "a known type among others": (
        ["live/indoor", "spoof/print", "spoof/wax"],
        [(None, "indoor"), ("print", None), ("wax", None)],
    ),
    "kinds of one type": (
        ["live", "print/glossy", "print/matte"],
        [(None, None), ("print", "glossy"), ("print", "matte")],
    ),
}


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize(("folders", "rows"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_level_of_folders_is_the_type_or_a_column(tmp_path, folders, rows, as_list):
    names = [f"{folder}/1.jpg" for folder in folders]
    table = read(tmp_path, names)
    if as_list:
        table = load_samples(pl.DataFrame({"path": names})).table
    assert table.select("attack_type", "^folder_.*$").rows() == rows


def test_no_two_folders_give_the_same_cells(tmp_path):
    rng = random.Random(0)
    words = ["anna", "ben", "paper", "wax"]
    for trial in range(60):
        folders = {
            "/".join(
                [*rng.sample(words, rng.randrange(2)), own, *rng.sample(words, rng.randrange(3))]
            )
            for own in rng.choices(["live", "spoof", "print", "mask/replay"], k=5)
        }
        table = read(tmp_path / str(trial), [f"{folder}/1.jpg" for folder in folders])
        assert table.drop("path", "_row").n_unique() == len(folders), folders


def test_a_level_is_given_a_role_by_its_column(tmp_path):
    read(tmp_path, ["live/anna/1.jpg", "spoof/anna/paper/1.jpg", "spoof/ben/wax/1.jpg"])
    assert codes(load_samples(tmp_path).notes) == ["folder_roles"] * 2
    samples = load_samples(tmp_path, columns={"subject": "folder_1", "attack_type": "Folder 2"})
    assert samples.notes == ()
    assert samples.table["subject", "attack_type"].rows() == [
        ("anna", None),
        ("anna", "paper"),
        ("ben", "wax"),
    ]
    with raises("unknown_name", "folder_1, folder_2"):
        load_samples(tmp_path, columns={"subject": "folder_3"})


def test_a_class_folder_that_is_given_alone_keeps_its_levels(tmp_path):
    read(tmp_path, ["Spoof/Replay/1.jpg", "Spoof/Silicone/1.jpg"])
    table = load_samples(tmp_path / "Spoof", labelled=False).table
    assert table["label", "attack_type"].rows() == [("attack", "replay"), ("attack", "Silicone")]


def test_the_endings_that_cameras_and_old_phones_write_are_listed(tmp_path):
    names = ["live/1.HIF", "live/2.avif", "spoof/3.3gp"]
    assert read(tmp_path, names)["path"].to_list() == names


def test_a_persons_folder_is_one_unit_whatever_the_types_below_it(tmp_path):
    kinds = ("live", "spoof/paper", "spoof/wax")
    table = read(tmp_path, [f"{name}/{kind}/1.jpg" for name in "abc" for kind in kinds])
    assert find_units(table)[0].tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]


def test_an_audit_counts_each_type_that_the_paths_name():
    folders = {"Live": 0.9, "Spoof/Paper": 0.1, "Spoof/Replay": 0.1, "Spoof/Silicone": 0.9}
    scores = pl.DataFrame(
        {"path": [f"/sets/{f}/1.mov" for f in folders], "score": folders.values()}
    )
    apcer = audit(scores, threshold=0.5).to_dict()["overall"]["apcer"]
    errors = {kind.lower(): rate["errors"] for kind, rate in apcer.items()}
    assert errors == {"paper": 0, "replay": 0, "silicone": 1}
