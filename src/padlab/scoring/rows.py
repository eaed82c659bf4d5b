"""Scoring a table of samples.

Users' calls, a run's test and the choice of a threshold share this.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.captures import FileRows, decode_rows, map_files, with_frames
from padlab.data.reading import Reading
from padlab.data.samples import Row, Samples, box_of, file_of, frame_of
from padlab.data.sources import SampleSource, load_samples
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.preparation import GraphInputs
from padlab.runtime.imaging.video import DEFAULT_FRAMES, is_video
from padlab.runtime.judge import Judge
from padlab.runtime.results import Result
from padlab.scoring.seen import fitted_roles, with_seen_people
from padlab.support.cores import Done
from padlab.support.errors import CaptureError, PadlabError
from padlab.support.options import option
from padlab.support.progress import log
from padlab.tables.columns import FOLD, PROCESSED_AS, RESULTS, ROOT, visible

if TYPE_CHECKING:
    from padlab.graphs.heads import LinearHead


def check_rows(
    detector: Judge,
    rows: pl.DataFrame,
    description: str,
    keep: Callable[[Row, Result], Done],
    *,
    frames: int = DEFAULT_FRAMES,
    embed: bool = False,
    cut_to: float | None = None,
) -> list[Done]:
    """Judge each row, and return what `keep` takes from each result.

    A row that is a whole video gets one result. With `cut_to`, each picture is first cropped to
    that multiple of its largest region's box.
    """

    def of_picture(row: Row, picture: Pixels | Path | CaptureError) -> Result:
        group, box = row[PROCESSED_AS], box_of(row)
        if isinstance(picture, CaptureError):
            return Result.declined(picture, detector.threshold_for(group))
        return detector.check_image(
            picture, group=group, box=box, embed=embed, every_region=False, cut_to=cut_to
        )

    def of_file(file_rows: FileRows) -> Iterator[tuple[int, Done]]:
        file = file_of(file_rows[0][1])
        video, pictures = is_video(file), []
        for position, row in file_rows:
            if video and frame_of(row) is None:
                group, box = row[PROCESSED_AS], box_of(row)
                clip = detector.check_video(
                    file,
                    group=group,
                    box=box,
                    frames=frames,
                    every_frame=True,  # Stopping early would let the threshold change the score.
                    embed=embed,
                    every_region=False,
                )
                yield position, keep(row, clip)
            elif frame_of(row) is None:
                yield position, keep(row, of_picture(row, file))
            else:
                pictures.append((position, row))
        for position, row, picture in decode_rows(pictures):
            yield position, keep(row, of_picture(row, picture))

    return map_files(of_file, with_groups(rows, detector), description, detector.classifier.map)


def score_rows(
    detector: Judge,
    rows: pl.DataFrame,
    description: str = "Scoring",
    *,
    fold_heads: "Sequence[LinearHead]" = (),
    frames: int = DEFAULT_FRAMES,
    cut_to: float | None = None,
) -> pl.DataFrame:
    """Return the rows with their score, decision, code and reason, and whether they were scored.

    With `fold_heads`, each row is scored by the head that was fitted without the row's fold.
    """

    def keep(row: Row, result: Result) -> tuple[object, ...]:
        if fold_heads and result.outputs:
            score = fold_heads[int(row[FOLD])].score(result.outputs)
            result = Result.decided(score, result.threshold)
        return result.score, result.decision, result.code, result.reason, result.scored

    results = check_rows(
        detector, rows, description, keep, frames=frames, embed=bool(fold_heads), cut_to=cut_to
    )
    texts = dict.fromkeys(("decision", "code", "reason"), pl.String)
    schema = {"score": pl.Float64, **texts, "scored": pl.Boolean}
    table = with_groups(rows, detector).drop(ROOT, *RESULTS, strict=False)
    return table.hstack(pl.DataFrame(results, schema, orient="row"))


def graph_inputs(detector: Judge, rows: pl.DataFrame) -> list[GraphInputs]:
    """Return the classifier's inputs for the largest region of each row that has one."""
    found = []
    for row in rows.iter_rows(named=True):
        [(_, _, picture)] = decode_rows([(0, row)])
        with suppress(CaptureError):
            if not isinstance(picture, CaptureError):
                boxes = detector.regions(picture, box_of(row))[:1]
                found += detector.inputs(picture, boxes, row[PROCESSED_AS])
    return found


def score_samples(
    detector: Judge, samples: Samples, group: str | None, run: Path | None
) -> pl.DataFrame:
    rows = with_groups(samples.table, detector, group)
    scores = score_rows(detector, rows, frames=samples.source.frames)
    roles = fitted_roles(detector, rows)
    if samples.source.matching_names != "different-people":
        roles = with_seen_people(roles, rows["subject"], run)
    return visible(scores.with_columns(roles))


def embed_samples(detector: Judge, samples: Samples, group: str | None) -> NDArray[np.float32]:
    if detector.classifier.width is None:
        raise PadlabError(
            "This detector gives no embedding, because its graph has no such output. Imported "
            "models never have one. Use padlab-face, or a detector that padlab trained.",
            "unsupported",
        )
    rows, frames = with_groups(samples.table, detector, group), samples.source.frames
    missing = np.full(detector.classifier.width, np.nan, np.float32)

    def keep(_: Row, result: Result) -> NDArray[np.float32]:
        return np.asarray(result.outputs[0].embedding) if result.outputs else missing

    return np.stack(check_rows(detector, rows, "Embedding", keep, frames=frames, embed=True))


def samples_to_score(data: SampleSource, per_frame: bool, reading: Reading) -> Samples:
    samples = load_samples(data, labelled=False, **reading)
    samples = with_frames(samples) if per_frame else samples
    for note in samples.notes:
        log.warning(note)
    return samples


def with_groups(table: pl.DataFrame, detector: Judge, group: str | None = None) -> pl.DataFrame:
    """Fill in `group` for the rows that have none, and refuse unknown groups before scoring."""
    groups = detector.spec.groups
    if groups is None:
        if group:
            raise PadlabError(
                "This detector treats everyone alike, so it takes no group. Leave "
                f"{option('group')} out.",
                "unused_option",
            )
        return table
    own = pl.selectors.by_name(groups.column, require_all=False)
    default = pl.lit(detector.known_group(group) if group else None, pl.String)
    table = table.with_columns(pl.coalesce(PROCESSED_AS, own, default).alias(PROCESSED_AS))
    firsts = table.unique(PROCESSED_AS, keep="first", maintain_order=True)
    spellings = {}
    for path, typed in firsts["path", PROCESSED_AS].rows():
        try:
            spellings[typed] = detector.known_group(typed)
        except PadlabError as error:
            raise PadlabError(f"{path}: {error}", error.code) from None
    return table.with_columns(pl.col(PROCESSED_AS).replace_strict(spellings))
