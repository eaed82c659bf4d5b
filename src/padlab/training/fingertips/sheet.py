"""A contact sheet of captures with the boxes found in them."""

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from PIL import Image, ImageDraw, ImageFont

from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.video import spread
from padlab.support.errors import CaptureError, PadlabError
from padlab.support.files import write_file
from padlab.support.progress import printable
from padlab.training.fingertips.survey import FoundBoxes

MOST_TILES = 120
_SIDE, _CAPTION, _GAP = 240, 20, 6
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_BACKGROUND, _TEXT, _FOUND, _GIVEN, _MISSED = "#202428", "#e8e8e8", "#20f060", "#40b0ff", "#c02828"


def sheet_format(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise PadlabError(f"--out {path} must end in .png or .jpg.", "bad_output")
    return _FORMATS[path.suffix.lower()]


def write_sheet(table: pl.DataFrame, findings: Sequence[FoundBoxes], path: Path) -> None:
    """Write the contact sheet. It shows people, so only its owner can read the file."""
    shown = _worth_showing(findings)
    columns = min(len(shown), math.ceil(math.sqrt(1.5 * len(shown))), 10)
    width, height = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
    size = columns * width + _GAP, math.ceil(len(shown) / columns) * height + _GAP
    sheet = Image.new("RGB", size, _BACKGROUND)

    def tiles(rows: FileRows) -> Iterator[tuple[int, Image.Image]]:
        return ((n, _tile(picture, findings[shown[n]])) for n, _, picture in decode_rows(rows))

    for place, tile in enumerate(map_files(tiles, table[shown], "Drawing")):
        sheet.paste(tile, (_GAP + place % columns * width, _GAP + place // columns * height))
    content = io.BytesIO()
    sheet.save(content, sheet_format(path), quality=90)
    write_file(path, content.getvalue(), private=True)


def _worth_showing(findings: Sequence[FoundBoxes]) -> list[int]:
    """Choose the captures for the sheet. If they all fit, all are shown in order.

    Otherwise failures come first. They take up to half of the sheet, or more if there is room.
    """
    if len(findings) <= MOST_TILES:
        return list(range(len(findings)))
    failed = [i for i, f in enumerate(findings) if not f.boxes or (f.given and not f.matches)]
    others = sorted(set(range(len(findings))) - set(failed))
    failed = _spread(failed, max(MOST_TILES // 2, MOST_TILES - len(others)))
    return failed + _spread(others, MOST_TILES - len(failed))


def _spread(positions: list[int], most: int) -> list[int]:
    return [positions[n] for n in spread(len(positions), most)]


def _tile(picture: Pixels | CaptureError, finding: FoundBoxes) -> Image.Image:
    tile = Image.new("RGB", (_SIDE, _SIDE + _CAPTION), _BACKGROUND)
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default(13)
    if not isinstance(picture, CaptureError):
        scale = _SIDE / max(picture.shape)
        height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
        tile.paste(Image.fromarray(picture).resize((width, height), reducing_gap=2))
        for boxes, colour, line in ((finding.given, _GIVEN, 1), (finding.boxes, _FOUND, 2)):
            for box in boxes:
                corners = (box.x, box.y, box.x + box.width, box.y + box.height)
                draw.rectangle([value * scale for value in corners], outline=colour, width=line)
    if finding.problem:
        draw.rectangle((0, 0, _SIDE, _CAPTION), fill=_MISSED)
        draw.text((4, 3), finding.problem.splitlines()[0], _TEXT, font)
    # A long path is aligned right, so it loses its start and keeps the file's name.
    name = printable(finding.name.replace("\n", " "))[-80:]
    left = min(0, _SIDE - draw.textlength(name, font))
    draw.rectangle((0, _SIDE, *tile.size), fill=_BACKGROUND)
    draw.text((left, _SIDE + 3), name, _TEXT, font)
    return tile
