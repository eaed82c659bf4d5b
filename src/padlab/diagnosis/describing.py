"""`padlab.describe`, which adds columns for what is visible in each capture, to audit by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import polars as pl

from padlab.data.captures import FileRows, decode_rows, map_files, with_frames
from padlab.data.reading import Reading
from padlab.data.samples import Samples, box_of
from padlab.data.sources import SampleSource, load_samples
from padlab.diagnosis.appearance import measured
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.faces import FaceFinder, yunet_graph
from padlab.support.errors import CaptureError
from padlab.support.options import with_keywords
from padlab.tables.columns import MEASURES, TAGS

if TYPE_CHECKING:
    from padlab.ready.tags import Tagger

DESCRIBED = (*MEASURES, *TAGS)


@dataclass(frozen=True)
class Describer:
    """Describes pictures, and may be shared between threads.

    Without a finder it measures only brightness, and without a tagger it gives no tags.
    """

    finder: FaceFinder | None
    tagger: "Tagger | None"

    @classmethod
    def complete(cls) -> "Describer":
        from padlab.ready.tags import Tagger  # ONNX is slow to import.

        return cls(FaceFinder(yunet_graph()), Tagger())

    def of(self, image: Pixels, face: Box | None) -> dict[str, str]:
        """Describe the given face, or else the widest face in the picture."""
        if face is None and self.finder:
            face = next(iter(judged_boxes(self.finder.find(image))), None)
        cells = {name: f"{value:g}" for name, value in measured(image, face, self.finder).items()}
        return cells | (self.tagger.tags(image, face) if self.tagger and face else {})


@with_keywords
def describe(samples: SampleSource, **reading: Unpack[Reading]) -> Samples:
    """Add columns for what is visible in each capture of a face, so that an audit can use them.

    Five columns are measures: `face_width` in pixels, `brightness` from 0 to 255, `sharpness`,
    `yaw` in degrees and `skin_lightness` as CIE L*. Four hold "yes" or "no": `headwear`,
    `glasses`, `facial_hair` and `face_covering`. A video is described by one of its frames.

    Parameters
    ----------
    samples : Samples, path or data frame
        The captures, in any form that `load_samples` takes or returns. Labels are not needed.
    **reading
        The options of `load_samples`.

    Returns
    -------
    Samples
        The samples with the nine columns added, as text. Where no face is found, all but
        `brightness` are empty. A column of yours with one of these names gets the prefix `own_`.
        Pass the result to `audit` as `labels`, with `by="auto"` or the name of a column.

    Examples
    --------
    >>> import padlab
    >>> described = padlab.describe("photo.png")
    >>> {"brightness", "yaw", "glasses"} <= set(described.to_frame().columns)
    True
    """
    samples = _with_own_columns_kept(load_samples(samples, labelled=False, **reading))
    describer = Describer.complete()

    def of_file(rows: FileRows) -> Iterator[tuple[int, dict[str, str]]]:
        for position, row, picture in decode_rows(rows):
            if isinstance(picture, CaptureError):
                yield position, {}
            else:
                yield position, describer.of(picture, box_of(row))

    # The split is dropped, or a video that it marks as unused would get no frame.
    one_frame = replace(
        samples,
        table=samples.table.drop("split"),
        source=samples.source.model_copy(update={"frames": 1}),
    )
    found = map_files(of_file, with_frames(one_frame).table, "Describing")
    columns = [pl.Series(name, [own.get(name) for own in found], pl.String) for name in DESCRIBED]
    described = samples.changed(samples.table.with_columns(columns))
    if faceless := described.table["face_width"].null_count():
        described = described.noted(
            f"No face was found in {faceless:,} captures, so their face columns are empty."
        )
    return described


def _with_own_columns_kept(samples: Samples) -> Samples:
    """Rename a user's columns that have the name of a described column, so that they are kept.

    If all such columns are there, they come from an earlier description, which is replaced.
    """
    names = {name: f"own_{name}" for name in DESCRIBED if name in samples.table.columns}
    if len(names) == len(DESCRIBED):
        return samples
    notes = [
        f"Your column '{old}' was renamed to '{new}', because describing adds its own '{old}'."
        for old, new in names.items()
    ]
    return samples.changed(samples.table.rename(names), *notes)
