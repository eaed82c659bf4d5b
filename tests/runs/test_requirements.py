import json

import polars as pl
from helpers import padlab as command
from helpers import refusal
from PIL import Image
from pypdf import PdfReader

import padlab
from padlab.support.files import file_digest

QUICK = ("--model", "lbp", "--roi", "none", "--by", "tone")


def test_a_run_is_judged_and_keeps_its_requirements(manifest, tmp_path):
    out, pdf = tmp_path / "run", tmp_path / "run" / "signed.pdf"
    limit = ("--require", "apcer=5%", "--ignore-column", "device")
    outcome = command("run", manifest, "--out", out, *QUICK, *limit, "--pdf", pdf)
    assert outcome.code == 4
    assert "Not shown, so no pass." in outcome.out and "Ignored columns: device" in " ".join(
        outcome.out.split()
    )
    stored = json.loads((out / "audit.json").read_text())["requirements"]
    assert [r["scope"] for r in stored] == ["attack_type=print", "attack_type=replay"]
    assert padlab.Run.load(out).audit.to_dict()["requirements"] == stored
    text = "".join("".join(page.extract_text().split()) for page in PdfReader(pdf).pages)
    assert file_digest(out / "detector" / "classifier.onnx") in text
    assert "padlabrunmanifest.csv--outrun" in text
    assert "Whatwastrained?" in text and "Trainingandexport" in text
    assert tmp_path.name not in text and str(manifest.parent) not in text


def test_a_mistake_is_refused_before_training(manifest, tmp_path):
    run = ("run", manifest, "--out", tmp_path / "run", *QUICK)
    assert "--require" in refusal(*run, "--require", "apcer=5", code="bad_option")
    assert "add: --by device" in refusal(*run, "--require", "apcer=5%", code="undeclared")
    assert "'room'" in refusal(*run, "--ignore-column", "room", code="unknown_name")
    assert ".pdf" in refusal(*run, "--pdf", tmp_path, code="bad_output")
    assert "--pdf" in refusal(*run, "--title", "Door", code="unused_option")
    assert not (tmp_path / "run").exists()


def test_captures_of_people_whom_the_run_saw_cannot_meet_a_limit(tiny_run, tmp_path):
    samples = padlab.Run.load(tiny_run).samples.to_frame().filter(split="train", label="attack")
    for number, row in enumerate(samples.iter_rows(named=True)):
        Image.open(f"{row['source_root']}/{row['path']}").save(tmp_path / f"{number}.bmp")
    again = samples.select(
        "label", pl.col("subject").cast(int), path=pl.format(f"{tmp_path}/{{}}.bmp", pl.row_index())
    )

    def verdict(**options):
        scores = padlab.Detector.load(tiny_run / "detector").score(again, **options)
        limit = {"threshold": 1, "require": "apcer=0.5", "ignore_columns": "decision"}
        joined = padlab.audit(scores.drop("label"), labels=again, **limit)
        return {own.requirements[0].reason for own in (padlab.audit(scores, **limit), joined)}

    assert verdict() == {"seen_subjects"}
    assert verdict(matching_names="different-people") != {"seen_subjects"}


def test_a_report_opens_with_the_shortcuts_and_the_training_and_gives_each_site(tiny_run):
    opening, _, rest = (tiny_run / "report.html").read_text().partition("<nav>")
    assert opening.index("File size alone") < opening.index("How good is it on a new camera?")
    assert "What was trained?" in opening
    assert "Rates by device" in rest
