"""`padlab.describe`: columns for what is visible in each capture, to audit by."""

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
    """Safe to share between threads. It describes as much as its parts allow."""

    finder: FaceFinder | None
    tagger: "Tagger | None"

    @classmethod
    def complete(cls) -> "Describer":
        from padlab.ready.tags import Tagger  # ONNX is slow to import.

        return cls(FaceFinder(yunet_graph()), Tagger())

    def of(self, image: Pixels, face: Box | None) -> dict[str, str]:
        """Of the given face, or else of the widest one."""
        if face is None and self.finder:
            face = next(iter(judged_boxes(self.finder.find(image))), None)
        cells = {name: f"{value:g}" for name, value in measured(image, face, self.finder).items()}
        return cells | (self.tagger.tags(image, face) if self.tagger and face else {})


@with_keywords
def describe(samples: SampleSource, **reading: Unpack[Reading]) -> Samples:
    """Add columns for what is visible in each capture of a face.

    They are `face_width`, `brightness`, `sharpness`, `yaw` and `skin_lightness`, and the tags
    `headwear`, `glasses`, `facial_hair` and `face_covering`. A video is described by one frame.

    Args:
        samples: What `load_samples` takes or gives. Labels are not needed.
        reading: The options of `load_samples`.

    Returns:
        The samples with those columns, which are empty where no face is found.
    """
    samples = _with_own_columns_kept(load_samples(samples, labelled=False, **reading))
    describer = Describer.complete()

    def of_file(rows: FileRows) -> Iterator[tuple[int, dict[str, str]]]:
        for position, row, picture in decode_rows(rows):
            if isinstance(picture, CaptureError):
                yield position, {}
            else:
                yield position, describer.of(picture, box_of(row))

    # With its split, a row that is marked as unused would get no frame.
    one_frame = replace(
        samples,
        table=samples.table.drop("split"),
        source=samples.source.model_copy(update={"frames": 1}),
    )
    found = map_files(of_file, with_frames(one_frame).table, "Describing")
    columns = [pl.Series(name, [own.get(name) for own in found], pl.String) for name in DESCRIBED]
    described = samples.changed(samples.table.with_columns(columns))
    if faceless := described.table["face_width"].null_count():
        described = described.noted(f"No face was found to describe in {faceless:,} captures.")
    return described


def _with_own_columns_kept(samples: Samples) -> Samples:
    """An earlier description is replaced, but a user's own column of such a name is not."""
    names = {name: f"own_{name}" for name in DESCRIBED if name in samples.table.columns}
    if len(names) == len(DESCRIBED):
        return samples
    notes = [
        f"Describing adds a column '{old}', so yours is '{new}'." for old, new in names.items()
    ]
    return samples.changed(samples.table.rename(names), *notes)
