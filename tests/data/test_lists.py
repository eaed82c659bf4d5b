"""Lists, folders and exports in the forms that this field has. All are synthetic."""

import polars as pl
import pytest
from helpers import raises, refusal, succeed
from PIL import Image

from padlab.data.samples import box_of
from padlab.data.sources import load_samples


def write(root, files):
    """A picture where no text is given."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (64, 64)).save(root / name)
        else:
            (root / name).write_text(text)
    return root


@pytest.mark.parametrize("form", ["{} {}", "{}\t{}", "{},{}", "{}   {} \r", "{1} {0}"])
def test_a_list_of_paths_and_labels_needs_no_header(tmp_path, form):
    paths = [f"pictures/{number}.png" for number in range(4)]
    text = "".join(form.format(path, number % 2) + "\n" for number, path in enumerate(paths))
    listed = write(tmp_path, {"list.txt": text, **dict.fromkeys(paths)}) / "list.txt"
    assert "row 1: label '0'" in refusal("inspect", listed, code="unknown_label")
    succeed("inspect", listed, "--bona-fide-label", "0", "--quick")
    table = load_samples(listed, bona_fide_label="0").table
    assert table["path", "label"].rows() == list(
        zip(paths, ["bona_fide", "attack"] * 2, strict=True)
    )


def test_a_list_of_paths_alone_takes_its_labels_from_their_folders(tmp_path):
    write(tmp_path, {"list.txt": "train/live/a b.png\ntest/spoof/print/1.png\n"})
    assert load_samples(tmp_path / "list.txt").table["label", "attack_type", "split"].rows() == [
        ("bona_fide", None, "train"),
        ("attack", "print", "test"),
    ]


def test_several_folders_may_be_bona_fide(tmp_path):
    folders = ("live_selfie", "live_video", "printouts", "cut-out printouts", "replay")
    write(tmp_path, {f"{folder}/person{n}.png": None for folder in folders for n in (1, 2)})
    assert "--bona-fide-label" in refusal("inspect", tmp_path, code="unknown_label")
    one = ("inspect", tmp_path, "--quick", "--bona-fide-label", "live_selfie")
    assert "live_video/person1.png" in refusal(*one, code="unknown_label")
    assert "read as types of attack" in succeed(*one, "--bona-fide-label", "live_video").out
    for attacks in ((), folders[2:]):
        table = load_samples(tmp_path, bona_fide_label=folders[:2], attack_label=attacks).table
        assert dict(table["attack_type"].value_counts().rows()) == {
            None: 4,
            **dict.fromkeys(folders[2:], 2),
        }
        assert table.filter(label="bona_fide").height == 4


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("{split}/{kind}/{name}", {"data.yaml": "nc: 2\nnames: ['fake', 'real']"}),
        ("{kind}/{split}/{name}", {"set.yml": "names:\n  0: fake\n  1: real"}),
        ("{kind}/{split}/{name}", {"classes.txt": "fake\nreal\n"}),
    ],
)
def test_a_yolo_export_gives_labels_splits_and_boxes(tmp_path, form, names):
    files = {form.format(split="train", kind="images", name="empty.jpg"): None, **names}
    for split in ("train", "valid", "test"):
        for number in (0, 1):
            name = f"{split}{number}_jpg.rf.0a"
            files[form.format(split=split, kind="images", name=f"{name}.jpg")] = None
            text = form.format(split=split, kind="labels", name=f"{name}.txt")
            files[text] = f"{number} 0.5 0.5 0.5 0.75"
    samples = load_samples(write(tmp_path, files))
    assert samples.table["split", "label"].rows() == [
        (split, label) for split in ("test", "train", "dev") for label in ("attack", "bona_fide")
    ]
    assert {box_of(row) for row in samples.table.to_dicts()} == {(16, 8, 32, 48)}
    assert (samples.notes[0].code, samples.notes[0][:8]) == ("rows_left_out", "1 images")
    write(tmp_path, {text: "2 0.5 0.5 0.5 0.75"})
    assert "class 2" in refusal("inspect", tmp_path, code="bad_annotation")


def test_yolo_classes_that_are_numbers_are_not_guessed(tmp_path):
    files = {"data.yaml": "names: [0, 1]", "images/a.png": None, "labels/a.txt": "1 .5 .5 1 1"}
    assert "--bona-fide-label" in refusal("inspect", write(tmp_path, files), code="unknown_label")
    assert load_samples(tmp_path, bona_fide_label=1).table["label"][0] == "bona_fide"
    assert load_samples(tmp_path, labelled=False).table["label"][0] is None


@pytest.mark.parametrize("names", [("007", "7"), ("p-01", "P1"), ("7", "7.0")])
def test_names_that_may_be_one_person_are_asked_about(tmp_path, names):
    subjects = [*names, "1_11", "11_1"]
    frame = pl.DataFrame({"path": list("abcd"), "label": "live", "subject": subjects})
    write(tmp_path, {f"{subject}/live/1.png": None for subject in subjects})
    for data, options in ((frame, {}), (tmp_path, {"path_pattern": "{subject}/{label}/*"})):
        with raises("ambiguous_subjects"):
            load_samples(data, **options)
        for answer, people in (("same-person", 3), ("different-people", 4)):
            samples = load_samples(data, matching_names=answer, **options)
            assert samples.table["subject"].n_unique() == people
            assert len(load_samples(samples.to_frame())) == 4


def test_a_manifest_is_read_by_its_usual_names_and_says_its_encoding(tmp_path):
    text = "File name,label,Subject ID,site\na.png,live,1,Åsa\nb.png,spoof,N/A,-\n"
    (tmp_path / "m.csv").write_text(text, "cp1252")
    samples = load_samples(tmp_path / "m.csv", encoding="cp1252")
    assert samples.table["path", "subject", "site"].rows() == [
        ("a.png", "1", "Åsa"),
        ("b.png", None, None),
    ]
    assert load_samples(tmp_path / "m.csv").notes[0].code == "guessed_encoding"


def test_a_users_column_is_not_overwritten_by_scoring(tmp_path):
    (tmp_path / "m.csv").write_text("path,label,code\na.png,live,X1\nb.png,print,X2\n")
    samples = load_samples(tmp_path / "m.csv")
    assert samples.table["own_code"].to_list() == ["X1", "X2"]
    assert samples.notes == ("Scoring adds a column 'code', so yours is renamed 'own_code'.",)
