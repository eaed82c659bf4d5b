"""The manual's `sh` and `python` blocks run; its `console` blocks use options that exist."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer
from helpers import SHARED, TINY, padlab

from padlab.cli.app import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FROZEN = (
    *("--model", "probe:test_vit", "--random-weights", "--size", "32", "--roi", "none"),
    *("--precision", "fp32"),
)

# One line, or a line with its here-document.
COMMAND = re.compile(r"^[^\n]*<<\s*'?(\w+)'?\n.*?^\1$|^[^\n]+$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def commands(block):
    return [found.group() for found in COMMAND.finditer(block.replace("\\\n", " "))]


def made_tiny(arguments):
    if "live.csv" in arguments:
        return [*arguments, *FROZEN]
    replaced = {n + 1 for n, word in enumerate(arguments) if word in TINY and word.startswith("--")}
    return [w for n, w in enumerate(arguments) if not {n, n + 1} & replaced] + list(TINY)


def run_command(command):
    if not command.startswith("padlab "):
        subprocess.run(["bash", "-ec", command], check=True)
        return
    words = shlex.split(command, comments=True)[1:]
    redirected = words[-2:-1] == [">"]
    arguments = words[:-2] if redirected else words
    outcome = padlab(*(made_tiny(arguments) if words[0] == "run" else arguments))
    assert outcome.code in ((0, 3, 4) if "--require" in words else (0,)), outcome.err
    if redirected:
        Path(words[-1]).write_text(outcome.out)


@each_page
def test_the_examples_run(page, a_readers_folder):
    names = {}
    for language, block in blocks(page):
        if re.search("silent-face|padlab-face|load\\(\\)", block) and not SHARED.is_dir():
            continue  # The face finder is not here.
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


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = text_of(PAGES[0])
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
