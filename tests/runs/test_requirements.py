import json

from helpers import padlab as command
from helpers import refusal
from pypdf import PdfReader

import padlab
from padlab.support.files import file_digest

QUICK = ("--model", "lbp", "--roi", "none", "--by", "tone")


def test_a_run_is_judged_and_keeps_its_requirements(manifest, tmp_path):
    out, pdf = tmp_path / "run", tmp_path / "run" / "signed.pdf"
    outcome = command("run", manifest, "--out", out, *QUICK, "--require", "apcer=5%", "--pdf", pdf)
    assert outcome.code == 4
    assert "Not shown." in outcome.out
    stored = json.loads((out / "audit.json").read_text())["requirements"]
    assert [r["scope"] for r in stored] == ["attack_type=print", "attack_type=replay"]
    assert padlab.Run.load(out).audit.to_dict()["requirements"] == stored
    text = "".join("".join(page.extract_text().split()) for page in PdfReader(pdf).pages)
    assert file_digest(out / "detector" / "classifier.onnx") in text
    assert "padlabrun" in text


def test_a_mistake_is_refused_before_training(manifest, tmp_path):
    run = ("run", manifest, "--out", tmp_path / "run", *QUICK)
    assert "--require takes" in refusal(*run, "--require", "apcer=5")
    assert ".pdf" in refusal(*run, "--pdf", tmp_path)
    assert "Add --pdf" in refusal(*run, "--title", "Door")
    assert not (tmp_path / "run").exists()
