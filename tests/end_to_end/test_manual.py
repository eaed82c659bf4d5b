"""The manual's `sh` and `python` blocks run; its `console` blocks use options that exist."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer
from helpers import SHARED, TINY, padlab, write_rows

from padlab.cli.app import build_app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FROZEN = (
    *("--model", "probe:test_vit", "--random-weights", "--size", "32", "--roi", "none"),
    *("--precision", "fp32"),
)

NEEDS_THE_FACE_FINDER = re.compile(r"silent-face|padlab-face|load\(\)")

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


def examples(page):
    return [(language, block) for language, block in blocks(page) if language in ("python", "sh")]


def run_examples(page, shared):
    """Run the examples that can run here. The test counts as skipped if that is not all of them."""
    names, left_out = {}, 0
    for language, block in examples(page):
        if NEEDS_THE_FACE_FINDER.search(block) and not shared.is_dir():
            left_out += 1
        elif language == "python":
            exec(block, names)
        else:
            for command in commands(block):
                run_command(command)
    if left_out:
        pytest.skip(f"{left_out} of the page's examples need the face finder, which is not here")


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, a_readers_folder):
    run_examples(page, SHARED)


def test_a_page_is_skipped_if_an_example_needs_data_that_is_absent(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\npadlab score padlab-face a.jpg\n```\n```sh\n> '{tmp_path}/ran'\n```")
    with pytest.raises(pytest.skip.Exception, match="face finder"):
        run_examples(page, tmp_path / "absent")
    assert (tmp_path / "ran").exists()


def test_the_threshold_comes_from_where_the_manual_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, people in (("dev", range(4)), ("test", range(4, 8))):
        rows = [
            {"subject": f"p{n}", "label": label, "score": score + n / 100, "decision": word}
            for n in people
            for label, score, word in (("live", 0.8, "pass"), ("print", 0.2, "fail"))
        ]
        write_rows(tmp_path / f"{name}.csv", rows)
    section = text_of(ROOT / "docs/auditing.md").split("## The threshold")[1].split("\n## ")[0]
    cases = re.findall(r"(?m)^\| (?:`(--.*?)`|none of these) \|.*\| (.*) \|$", section)
    assert len(cases) == 6
    for options, stated in cases:
        outcome = padlab("audit", "test.csv", "--json", *options.split())
        found = "refused" if outcome.code == 2 else json.loads(outcome.out)["threshold_source"]
        assert found in re.findall(r"\w+", stated), options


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
