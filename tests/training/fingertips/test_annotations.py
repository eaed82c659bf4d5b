import json

import pytest
from helpers import raises

from padlab.tables.columns import ROOT
from padlab.training.fingertips.annotations import read_annotations


def read(source, *paths, size=(200, 100)):
    rows = [{ROOT: str(source.parent), "path": path} for path in paths]
    return [a and a.in_pixels("photo", *size) for a in read_annotations(rows, source)]


def coco(folder, names, boxes, size=(200, 100)):
    images = [
        {"id": n, "file_name": name, "width": size[0], "height": size[1]}
        for n, name in enumerate(names)
    ]
    annotations = [{"image_id": n, "category_id": kind, "bbox": box} for n, kind, box in boxes]
    path = folder / "coco.json"
    path.write_text(json.dumps({"images": images, "annotations": annotations}), "utf-8-sig")
    return path


def yolo(folder, **texts):
    for name, text in texts.items():
        path = folder / "labels" / f"{name.replace('_', '/')}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return folder / "labels"


def test_coco_and_yolo_give_the_same_boxes(tmp_path):
    paths = ("images/a/1.jpg", "images/b/1.jpg", "images/c/1.jpg", "images/d/1.jpg")
    expected = [[(50, 25, 100, 50)], [(0, 0, 50, 50), (150, 50, 50, 50)], [], None]
    boxes = [(0, 1, [50, 25, 100, 50]), (1, 1, [-9, 0, 59, 50]), (1, 1, [150, 50, 60, 50])]
    assert read(coco(tmp_path, ["a/1.jpg", "b\\1.jpg", "c/1.jpg"], boxes), *paths) == expected
    two = "0 0.125 0.25 0.25 0.5\r\n\r\n0 0.875 0.75 0.25 0.5"
    labels = yolo(tmp_path, a_1="0 0.5 0.5 0.5 0.5\n", b_1=two, c_1="", classes="tip")
    assert read(labels, *paths) == expected


def test_coco_boxes_drawn_on_a_smaller_copy_are_scaled(tmp_path):
    source = coco(tmp_path, ["1.jpg"], [(0, 1, [10, 5, 20, 10])], size=(100, 50))
    assert read(source, "1.jpg") == [[(20, 10, 40, 20)]]


@pytest.mark.parametrize(
    ("names", "boxes", "size", "code", "message"),
    [
        (["a/1.jpg"], [(0, 1, [1, 1, 9, 9])], (100, 200), "bad_annotation", "EXIF"),
        (["a/1.jpg"], [(0, 1, [300, 1, 9, 9])], (200, 100), "bad_annotation", "no pixel"),
        (["a/1.jpg"], [(0, 1, [1, 1, 9])], (200, 100), "bad_file", "annotations.0.bbox"),
        (["a/1.jpg"], [(5, 1, [1, 1, 9, 9])], (200, 100), "bad_annotation", "id 5"),
        (
            ["a/1.jpg"],
            [(0, 1, [1, 1, 9, 9]), (0, 2, [1, 1, 9, 9])],
            (200, 100),
            "bad_annotation",
            "classes 1, 2",
        ),
        (["a/1.jpg", "a/1.jpg"], [], (200, 100), "repeated_name", "a/1.jpg"),
        (["1.jpg"], [], (200, 100), "bad_annotation", "could be"),
    ],
)
def test_faulty_coco_is_refused(tmp_path, names, boxes, size, code, message):
    with raises(code, message):
        read(coco(tmp_path, names, boxes, size), "a/1.jpg", "b/1.jpg")


@pytest.mark.parametrize("line", ["0 50 25 100 50", "0 0.5 0.5", "0 nan 0.5 0.1 0.1", "a b c d e"])
def test_faulty_yolo_is_refused_by_line(tmp_path, line):
    with raises("bad_annotation", "1.txt, line 2"):
        read(yolo(tmp_path, a_1=f"0 0.5 0.5 0.1 0.1\n{line}"), "a/1.jpg")
