"""Pages and plots as PDF, set by Typst. Users' text reaches it as data, never as markup."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import typst

from padlab.report.fonts import typefaces_for
from padlab.report.page import Block, Figure, Matrices, Page, displayed
from padlab.report.plotting import as_svg
from padlab.support.progress import log

_PLOT = b"""#set page(width: auto, height: auto, margin: 0pt)
#image(bytes(json(bytes(sys.inputs.content))), format: "svg")"""


@dataclass(frozen=True)
class SignOff:
    """The text that a PDF adds to a page, so that it can be signed and handed over."""

    statement: str
    """The statement that is printed above the signature."""
    footer: str


def plot_pdf(svg: bytes) -> bytes:
    return _compile(_PLOT, svg.decode())


def page_pdf(page: Page, sign_off: SignOff) -> bytes:
    """Typeset the answers and a place to sign on page one, and the rest as an appendix."""
    content = {
        "title": page.title,
        "details": page.details,
        "warnings": page.warnings,
        "notes": page.notes,
        "answers": [asdict(answer) for answer in page.answers],
        "opening": [_block(block) for block in page.opening],
        "findings": page.findings,
        "sections": [
            {"title": section.title, "blocks": [_block(block) for block in section.blocks]}
            for section in page.sections
        ],
        **asdict(sign_off),
    }
    return _compile((files("padlab.report") / "templates" / "page.typ").read_bytes(), content)


def _block(block: Block) -> dict[str, Any]:
    if isinstance(block, str):
        return {"text": block}
    if isinstance(block, Figure):
        svg, width = as_svg(block.plot).decode(), block.plot.get_figwidth()
        return {"svg": svg, "inches": width, "caption": block.caption}
    table = block.as_table() if isinstance(block, Matrices) else block
    tones = [getattr(cell, "tone", None) for row in table.rows for cell in row]
    return asdict(table) | {"tones": tones}


def _compile(template: bytes, content: Any) -> bytes:
    content = _each_text(content, displayed)
    faces = typefaces_for(json.dumps(content, ensure_ascii=False))
    if faces.warning:
        _say_once(faces.warning)
    inputs = {
        "content": json.dumps(_each_text(content, faces.with_code_points)),
        "fonts": json.dumps(faces.families),
        "missing": json.dumps(bool(faces.missing)),
    }
    return typst.compile(
        template, font_paths=faces.fonts, sys_inputs=inputs, timestamp=0, pdf_tags=False
    )


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


@cache
def _say_once(warning: str) -> None:
    log.warning(warning)
