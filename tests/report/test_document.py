"""The document that `--pdf` writes."""

import hashlib

import polars as pl
from helpers import SHARED, needs_shared, raises, refusal, succeed
from helpers import padlab as command
from pypdf import PdfReader
from score_frames import random_scores, saved

import padlab


def texts(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def test_the_document_names_its_parties_inputs_and_command(tmp_path):
    scores, pdf = saved(random_scores(), tmp_path / "s.csv"), tmp_path / "out" / "a.pdf"
    details = ("--title", "Door 7", "--laboratory", "Lab Ø", "--client", "ACME", "--date", "2 May")
    succeed("audit", scores, "--threshold", "0", "--pdf", pdf, "--out", pdf.parent, *details)
    first, *appendix = texts(pdf)
    for words in (
        *details[1::2],
        "It did not accept",
        "Signature",
        "not a certificate",
        padlab.__version__,
    ):
        assert words in first
    assert appendix[0].startswith("Appendix")
    record = "".join(appendix).replace(" ", "")
    assert hashlib.sha256(scores.read_bytes()).hexdigest() in record
    assert "padlabaudits.csv--threshold0--pdfa.pdf--outout" in record
    assert tmp_path.name not in record
    assert "<h1>Door 7</h1>" in (pdf.parent / "report.html").read_text()
    assert "--overwrite" in refusal("audit", scores, "--pdf", pdf, code="output_exists")
    assert ".pdf" in refusal("audit", scores, "--pdf", scores, "--overwrite", code="bad_output")
    assert "--pdf" in refusal("audit", scores, "--client", "ACME", code="unused_option")


def test_from_python_the_hash_is_of_the_file_that_was_audited(tmp_path):
    scores = saved(random_scores(), tmp_path / "s.csv")
    both = padlab.compare([padlab.Candidate("a", scores), padlab.Candidate("b", random_scores(1))])
    text = " ".join(texts(both.save_pdf(tmp_path / "a.pdf")))
    assert "Candidate(name='b', scores=<data frame>" in text
    assert "no file, so no hash" in text
    saved(random_scores(2), scores)
    with raises("input_changed", "s.csv"):
        both.save_pdf(tmp_path / "b.pdf")


def test_a_document_from_python_names_no_folder(tiny_run, tmp_path):
    def text_of(result, name, **options):
        text = "".join(texts(result.save_pdf(tmp_path / name, **options))).replace(" ", "")
        assert tmp_path.parent.name not in text
        return text

    assert "classifier.onnx" in text_of(padlab.Run.load(tiny_run).audit, "run.pdf")
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        table = random_scores().with_columns(site=pl.lit("Åsa")).write_csv()
        (tmp_path / name / "s.csv").write_text(table, "cp1252")
    (tmp_path / "details.toml").write_text('product = "Door"')
    audit = padlab.audit(tmp_path / "a/s.csv", dev=str(tmp_path / "b/s.csv"))
    text = text_of(audit, "audit.pdf", details=tmp_path / "details.toml")
    assert "scores='a/s.csv',dev='b/s.csv'" in text
    assert "details.toml" in text and "s.csvisnotUTF-8" in text


@needs_shared
def test_the_first_page_gives_each_real_detectors_verdict_and_worst_attack(tmp_path):
    names, options = ("auxiliary", "quality_linear"), ["--higher-is", "attack"]
    for name in names:
        stem = SHARED / "scores" / name
        options += [f"{stem}-test.csv", "--dev", f"{stem}-dev.csv", "--name", name]
    options += ["--by", "skin_tone", "--by", "sex", "--pdf", tmp_path / "a.pdf"]
    options += ["--ignore-column", "device"]
    assert command("compare", *options, "--require", "apcer=5%", "--require", "bpcer=10%").code == 3
    first = texts(tmp_path / "a.pdf")[0]
    for name, let_in in zip(names, (28, 30), strict=True):
        assert f"{name}: not met." in first
        assert f"The worst type is makeup at {let_in} of 41." in first
    assert "Signature" in first
