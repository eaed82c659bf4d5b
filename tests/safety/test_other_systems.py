"""What Windows does differently, imitated."""

import ntpath
import os
import subprocess
import sys
from types import SimpleNamespace

import polars as pl
import pytest

from padlab.cli import console
from padlab.data import manifest


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_pipe_with_a_code_page_takes_every_command(tiny_run, manifest, tmp_path, encoding):
    scores, copies = tmp_path / "Łódź.csv", tmp_path / "copies.csv"
    tested = pl.read_csv(tiny_run / "scores-test.csv", infer_schema=False)
    tested.with_columns(pl.col("tone").replace("dark", "深色 ≥ 5")).write_csv(scores)
    pl.read_csv(tiny_run / "samples.csv").with_columns(tone=pl.lit("深色")).write_csv(copies)
    for arguments in (
        ["audit", scores, "--by", "tone", "--tables", "--out", tmp_path / "audit"],
        ["compare", scores, scores, "--by", "tone", "--tables"],
        ["inspect", copies],
    ):
        done = subprocess.run(
            [sys.executable, "-m", "padlab", *arguments],
            env=os.environ | {"PYTHONIOENCODING": encoding},
            capture_output=True,
            encoding=encoding,
        )
        assert done.returncode == 0, done.stderr
        assert r"\u6df1\u8272" in done.stdout or r"\u0141" in done.stdout
    assert "深色 ≥ 5" in (tmp_path / "audit/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("root", "prefix"),
    [
        (r"D:\data\faces", "D:/data/faces/"),
        ("D:\\", "D:/"),
        (r"\\server\share\faces", "//server/share/faces/"),
        (r"c:\data", "../data/"),
    ],
)
def test_a_saved_manifest_reaches_data_on_another_drive(monkeypatch, root, prefix):
    monkeypatch.setattr(manifest, "os", SimpleNamespace(path=ntpath, sep=ntpath.sep))
    assert manifest._prefix(root, r"C:\lists") == prefix


def test_a_suggested_command_is_quoted_for_the_systems_shell(monkeypatch):
    monkeypatch.setattr(console, "sys", SimpleNamespace(platform="win32"))
    assert console.as_typed(r"runs\a", r"my runs\a") == r'runs\a "my runs\a"'
