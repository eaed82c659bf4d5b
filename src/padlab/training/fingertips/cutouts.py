"""Choosing the fingers from which the finder's generated scenes are composed."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.data.synthetic.cutouts import Cutout, drawn_cutout, photographed_cutout
from padlab.runtime.imaging.fingertips.by_outline import OutlineFinder, box_around
from padlab.support.errors import CaptureError
from padlab.support.progress import log
from padlab.training.fingertips.annotations import Annotation
from padlab.training.fingertips.survey import overlap

_EACH = 48
"""The number of fingers to draw, and the most photos to search for real ones."""
_SAME_FINGER, _SAME_BOX = 0.1, 0.6


def cutouts_for(table: pl.DataFrame, annotations: Sequence[Annotation], seed: int) -> list[Cutout]:
    """Return drawn fingers, and as many from the photos, where the default finder outlines them.

    A generated scene's boxes mark the top joint. If the user's boxes mark another part of the
    finger, such scenes would contradict them, so no fingers are returned.
    """
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(table.height)[:_EACH]

    def of_file(rows: FileRows) -> Iterator[tuple[int, list[Cutout | None]]]:
        for position, row, photo in decode_rows(rows):
            found: list[Cutout | None] = []
            if not isinstance(photo, CaptureError):
                given = annotations[chosen[position]].in_pixels(row["path"], *photo.shape[1::-1])
                for outline in OutlineFinder().outlines(photo):
                    best = max((overlap(box_around(outline), box) for box in given), default=0)
                    if best >= _SAME_BOX:
                        found.append(photographed_cutout(photo, outline))
                    elif best >= _SAME_FINGER:
                        found.append(None)
            yield position, found

    fingers = [own for found in map_files(of_file, table[chosen], "Outlining") for own in found]
    real = [finger for finger in fingers if finger]
    if len(real) < len(fingers) / 2:
        log.info(
            "Most boxes mark something other than the finger's top joint, so the finder learns "
            "from your photos alone, with no generated fingers."
        )
        return []
    repeated = real * (_EACH // max(len(real), 1))
    return [*(drawn_cutout(rng) for _ in range(_EACH)), *(repeated or real)]
