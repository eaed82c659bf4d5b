"""`padlab roi show`: a contact sheet of what a finder finds, and a count of its misses."""

from collections.abc import Sequence
from pathlib import Path

from padlab.data.captures import with_frames
from padlab.data.samples import Samples, file_of
from padlab.runtime.modalities import modality_named
from padlab.support.outputs import check_file
from padlab.support.progress import log
from padlab.tables.values import find_column
from padlab.training.fingertips.annotations import (
    check_boxes_output,
    no_boxes,
    read_annotations,
    save_annotations,
)
from padlab.training.fingertips.sheet import MOST_TILES, sheet_format, write_sheet
from padlab.training.fingertips.survey import count_misses, survey


def show_finder(
    samples: Samples,
    out: Path,
    *,
    modality: str | None = None,
    finder: Path | None = None,
    boxes: Path | None = None,
    save_boxes: Path | None = None,
    by: Sequence[str] = (),
    limit: int = 1000,
    overwrite: bool = False,
) -> list[str]:
    """Write the contact sheet, and return the counts of misses as lines of text.

    If there are more than `limit` captures, the finder runs on a random sample of them.
    """
    sheet_format(out)
    if save_boxes:
        check_boxes_output(save_boxes)
    table = samples.table
    check_file(out, overwrite=overwrite, inputs=map(file_of, table.iter_rows(named=True)))
    columns = [find_column(table, name, "--by") for name in by]
    stored = modality_named(modality or ("finger" if finder else "face")).finder(finder)
    if table.height > limit:
        log.info(
            f"Running the finder on a random {limit:,} of the {table.height:,} captures. Raise "
            "--limit to use more."
        )
        table = table.sample(limit, seed=0)
    table = with_frames(samples.changed(table)).table
    annotations = read_annotations(table.to_dicts(), boxes)
    if boxes and not any(annotations):
        raise no_boxes(samples.name, boxes)
    findings = survey(stored.open(), table, annotations)
    if save_boxes:
        save_annotations(table.to_dicts(), [own.annotation for own in findings], save_boxes)
    write_sheet(table, findings, out)

    total = count_misses(findings)
    noun = "synthetic captures" if samples.synthetic else "captures"
    lines = [f"{total.captures:,} {noun}: {total}"]
    for name in columns:
        values = table[name].fill_null("(empty)").to_list()
        for value in sorted(set(values)):
            own = [finding for finding, v in zip(findings, values, strict=True) if v == value]
            lines.append(f"  {name}={value}: {count_misses(own)}")
    if total.captures > MOST_TILES:
        log.info(f"Wrote {out}, which shows {MOST_TILES} of the captures, failures first")
    else:
        log.info(f"Wrote {out}")
    if not (modality or finder) and total.without_box > total.captures / 2:
        log.info("Most captures show no face. If they are finger photos, pass --modality finger.")
    return lines
