"""The manual's `sh` and `python` blocks run; its `console` blocks use options that exist."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from helpers import TINY, succeed

from padlab.cli.app import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# One line, or a line with its here-document.
COMMAND = re.compile(r"^[^\n]*<<\s*'?(\w+)'?\n.*?^\1$|^[^\n]+$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(block):
    return [found.group() for found in COMMAND.finditer(block.replace("\\\n", " "))]


def made_tiny(arguments):
    replaced = {n + 1 for n, word in enumerate(arguments) if word in TINY and word.startswith("--")}
    return [w for n, w in enumerate(arguments) if not {n, n + 1} & replaced] + list(TINY)


def run_command(command):
    if not command.startswith("padlab "):
        subprocess.run(["bash", "-ec", command], check=True)
        return
    words = shlex.split(command, comments=True)[1:]
    redirected = words[-2:-1] == [">"]
    arguments = words[:-2] if redirected else words
    outcome = succeed(*(made_tiny(arguments) if words[0] == "run" else arguments))
    if redirected:
        Path(words[-1]).write_text(outcome.out)


@each_page
def test_the_examples_run(page, tiny_run, manifest, tmp_path, monkeypatch):
    shutil.copytree(manifest.parent, tmp_path, dirs_exist_ok=True)
    shutil.copytree(tiny_run, tmp_path / "runs/a")
    shutil.copy(tmp_path / "a/000/live/0.png", tmp_path / "photo.png")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
        elif language == "sh":
            for command in commands(block):
                run_command(command)


@each_page
def test_longer_examples_use_real_commands_and_options(page):
    root = typer.main.get_command(build_app())
    lines = [
        c for language, block in blocks(page) if language == "console" for c in commands(block)
    ]
    for line in lines:
        if not (found := re.match(r"\$ (?:.*[ /])?padlab (.*)", line)):
            continue
        words, command = shlex.split(found[1], comments=True), root
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= known, line


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
