"""Labels as CVAT and Label Studio export them."""

import json

import pytest
from helpers import raises

from padlab import audit, load_samples
from padlab.data.captures import require_files


def write(folder, name, content, *pictures):
    for picture in pictures:
        (folder / picture).parent.mkdir(parents=True, exist_ok=True)
        (folder / picture).touch()
    (folder / name).write_text(content)
    return folder / name


def cvat(folder, images, *pictures):
    text = f'<?xml version="1.0"?><annotations><version>1.1</version>{images}</annotations>'
    return write(folder, "annotations.xml", text, *pictures)


def task(address, *choices, cancelled=False, **data):
    results = [
        [{"type": "choices", "from_name": "choice", "value": {"choices": [own]}}] for own in choices
    ]
    annotations = [{"result": result, "was_cancelled": cancelled} for result in results]
    return {"id": 1, "data": {"image": address, **data}, "annotations": annotations}


@pytest.mark.parametrize("give_folder", [False, True])
def test_cvats_tags_are_labels_and_their_attributes_are_columns(tmp_path, give_folder):
    export = cvat(
        tmp_path,
        '<image name="0.png" subset="Train"><tag label="live">'
        '<attribute name="Subject">anna</attribute></tag></image>'
        '<image name="1.png" subset="Test"><tag label="print"/><polygon label="paper"/></image>'
        '<image name="2.png" subset="Test"/>',
        *("images/Train/0.png", "images/Test/1.png", "images/Test/2.png"),
    )
    samples = load_samples(tmp_path if give_folder else export)
    assert samples.table["path", "label", "attack_type", "subject", "split"].rows() == [
        ("images/Train/0.png", "bona_fide", None, "anna", "train"),
        ("images/Test/1.png", "attack", "print", None, "test"),
    ]
    assert "1 pictures with no tag or box, 1 shapes" in samples.notes[0]


def test_cvats_boxes_are_rows(tmp_path):
    box = '<box label="face" xtl="{}" ytl="20" xbr="90.5" ybr="70">{}</box>'
    boxes = (
        box.format(x, f'<attribute name="kind">{kind}</attribute>')
        for x, kind in ((10, "real"), (50, "replay"))
    )
    export = cvat(tmp_path, f'<image name="0.png">{"".join(boxes)}</image>', "images/0.png")
    table = load_samples(export, columns={"label": "kind"}).table
    assert table["label", "box_x", "box_y", "box_width", "box_height"].rows() == [
        ("bona_fide", "10.0", "20.0", "80.5", "50.0"),
        ("attack", "50.0", "20.0", "40.5", "50.0"),
    ]


def test_class_folders_beside_cvats_boxes_still_give_the_labels(tmp_path):
    cvat(tmp_path, '<image name="live/0.png"><tag label="face"/></image>', "images/live/0.png")
    assert load_samples(tmp_path).table["label"].to_list() == ["bona_fide"]


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        ('<track label="live"/>', "unknown_label", "CVAT for images 1.1"),
        ("<image", "bad_file", "readable"),
        (
            '<image name="0.png"><tag label="live"/><tag label="print"/></image>',
            "conflicting_labels",
            "0.png",
        ),
    ],
)
def test_an_unclear_cvat_export_is_refused(tmp_path, content, code, message):
    with raises(code, message):
        load_samples(cvat(tmp_path, content))


def test_an_audit_says_how_to_use_cvats_labels(tmp_path):
    with raises("bad_file", "CVAT"):
        audit(cvat(tmp_path, ""), threshold=0.5)


@pytest.mark.parametrize("columns", [{}, {"label": "choice"}])
@pytest.mark.parametrize("form", ["json", "csv"])
def test_label_studios_exports_read_alike(tmp_path, form, columns):
    upload, local = "/data/upload/1/0a-0.png", "/data/local-files/?d=my%20set/1.png"
    header = "annotation_id,annotator,choice,created_at,id,image,lead_time,updated_at"
    rows = [(1, "live", upload), (2, "live", upload), (3, "print", local)]
    content = {
        "json": json.dumps([task(upload, "live", "live"), task(local, "print")]),
        "csv": "\n".join([header, *(f"{n},{n},{c},t{n},{n},{own},{n},t" for n, c, own in rows)]),
    }
    export = write(tmp_path, f"export.{form}", content[form], "upload/1/0a-0.png", "my set/1.png")
    samples = load_samples(export, columns=columns)
    require_files(samples)
    assert samples.to_frame().drop("source_root").to_dicts() == [
        {"path": "upload/1/0a-0.png", "label": "bona_fide", "attack_type": None},
        {"path": "my set/1.png", "label": "attack", "attack_type": "print"},
    ]


def test_a_skipped_task_is_counted_and_a_tasks_data_are_columns(tmp_path):
    tasks = [task("0.png", "live", subject="anna"), task("1.png", "live", cancelled=True)]
    samples = load_samples(write(tmp_path, "export.json", json.dumps(tasks)))
    assert samples.table["path", "label", "subject"].rows() == [("0.png", "bona_fide", "anna")]
    assert "1 tasks with no choice" in samples.notes[0]


def test_annotators_who_disagree_are_refused(tmp_path):
    export = write(tmp_path, "export.json", json.dumps([task("0.png", "live", "print")]))
    with raises("conflicting_labels", "0.png"):
        load_samples(export)


def test_label_studios_boxes_are_refused_with_the_export_to_use(tmp_path):
    boxed = task("0.png", "live")
    boxed["annotations"][0]["result"][0]["type"] = "rectanglelabels"
    with raises("unknown_label", "YOLO"):
        load_samples(write(tmp_path, "export.json", json.dumps([boxed])))
