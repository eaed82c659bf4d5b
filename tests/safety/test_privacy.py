"""What users pass on shows no face, and only its owner can read a file that names people."""

import base64
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import read_rows, succeed, write_rows

import padlab
from padlab.support.files import file_digest

LBP = ("--model", "lbp", "--roi", "none", "--size", "32")
SURNAME = "zorbel"


@pytest.fixture(autouse=True)
def usual_permissions():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture(scope="module")
def named(manifest, tmp_path_factory):
    """Files and subjects with a surname, and with the faults that a run warns about by name."""
    folder, rows = tmp_path_factory.mktemp("named"), read_rows(manifest)
    for number, row in enumerate(rows):
        shutil.copy(manifest.parent / row["path"], folder / f"{SURNAME}-{number}.png")
        row.update(path=f"{SURNAME}-{number}.png", subject=f"{SURNAME} {row['subject']}")
    rows[1]["subject"] = rows[1]["subject"].upper()
    (folder / rows[9]["path"]).write_bytes(b"damaged")
    shutil.copy(folder / rows[16]["path"], folder / rows[17]["path"])
    return write_rows(folder / "manifest.csv", rows)


def readable_by_others(folder):
    return [p for p in folder.rglob("*") if p.is_file() and p.stat().st_mode & 0o077]


def assert_private(folder, captures):
    secrets = [SURNAME, *(file_digest(path) for path in captures.glob("*.png"))]
    assert readable_by_others(folder)
    for path in readable_by_others(folder):
        content = path.read_bytes().lower()
        assert not [secret for secret in secrets if secret.encode() in content], path
    pictures = [b"\xff\xd8\xff\xe0", b"\x89PNG\r\n"]
    pictures += [b"base64," + base64.b64encode(start)[:4] for start in pictures]
    for path in (own for own in folder.rglob("*") if own.is_file()):
        assert "cache" not in path.parts
        assert not any(start in path.read_bytes() for start in pictures), path


def test_a_run_and_all_that_is_made_from_it(named, tmp_path):
    run = tmp_path / "run"
    assert succeed("run", named, "--out", run, *LBP).err.count(SURNAME) >= 3
    succeed("export", run, "--precision", "fp32", "--out", tmp_path / "exported")
    succeed("score", run, named, "--out", tmp_path / "scores.csv")
    both = [
        {k: v for k, v in row.items() if k != "split"} for row in read_rows(run / "scores-test.csv")
    ]
    dev = write_rows(
        named.with_name("dev.csv"),
        [
            both[0],
            *({k: row.get(k, "") for k in both[0]} for row in read_rows(run / "scores-dev.csv")),
        ],
    )
    succeed(
        "audit",
        run / "scores-test.csv",
        "--dev",
        dev,
        "--out",
        tmp_path / "audit",
        "--pdf",
        tmp_path / "audit.pdf",
    )
    assert_private(tmp_path, named.parent)
    assert {run / "report.html", run / "detector/classifier.onnx"} < {*readable_by_others(run)}
    assert "Files that cannot be read, 1 in all." in (run / "report.html").read_text()
    if shutil.which("pdftotext"):
        assert SURNAME.encode() not in subprocess.check_output(
            ["pdftotext", tmp_path / "audit.pdf", "-"]
        )


def test_a_study(named, tmp_path):
    (tmp_path / "study.toml").write_text('[settings]\nroi = "none"\nsize = 32\n[models.lbp]\n')
    succeed("study", tmp_path / "study.toml", named, "--out", tmp_path / "study")
    assert_private(tmp_path, named.parent)


def test_a_report_by_person_is_for_its_owner_alone(tiny_run, tmp_path):
    options = ("--by", "subject", "--out", tmp_path / "audit", "--pdf", tmp_path / "audit.pdf")
    succeed("audit", tiny_run / "scores-test.csv", "--threshold", 0.5, *options)
    assert readable_by_others(tmp_path) == []


def test_crops_stay_only_where_the_user_names_a_folder_for_them(manifest, tmp_path):
    succeed("run", manifest, "--out", tmp_path, "--cache", tmp_path / "cache", *LBP)
    assert list((tmp_path / "cache").rglob("*.crops"))
    assert readable_by_others(tmp_path / "cache") == []


def test_a_copied_detector_does_not_know_its_captures(tiny_run, manifest, tmp_path):
    copy = shutil.copytree(tiny_run / "detector", tmp_path / "detector")
    assert padlab.Detector.load(tiny_run / "detector").score(manifest)["fitted"].count() == 64
    assert padlab.Detector.load(copy).score(manifest)["fitted"].count() == 0


def test_the_record_of_another_detector_is_not_used(tiny_run, tmp_path):
    shutil.copytree(tiny_run / "detector", tmp_path / "detector")
    record = json.loads((tiny_run / "detector.fitted.json").read_text())
    (tmp_path / "detector.fitted.json").write_text(json.dumps(record | {"classifier": "0" * 64}))
    assert not padlab.Detector.load(tmp_path / "detector").fitted


def test_the_record_can_be_deleted_from_a_detector_of_an_earlier_release(tmp_path):
    old = shutil.copytree(
        Path(__file__).parents[1] / "fixtures/format-2/detector", tmp_path / "old"
    )
    assert padlab.Detector.load(old).fitted
    (old / "fitted.json").unlink()
    assert not padlab.Detector.load(old).fitted


def test_a_vendors_reason_does_not_bring_names_into_a_report(tmp_path):
    rows = [
        {
            "path": f"in/{SURNAME}{n}.jpg",
            "subject": f"{SURNAME}-{n}",
            "label": "live",
            "score": "" if n < 5 else 1,
            "reason": f"no face in /srv/in/{SURNAME}{n}.jpg ({SURNAME}-{n})" if n < 5 else "",
        }
        for n in range(8)
    ]
    audit = padlab.audit(write_rows(tmp_path / "scores.csv", rows), threshold=0.5)
    page = audit.save(tmp_path / "audit").read_text()
    assert SURNAME not in page
    assert page.count("no face in [file] ([subject])") == 1
