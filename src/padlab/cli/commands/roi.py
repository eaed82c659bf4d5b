from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from padlab.cli import options
from padlab.errors import PadlabError
from padlab.extras import require_extra
from padlab.files import refuse_existing
from padlab.progress import printable, say

Boxes = Annotated[
    Path | None,
    Option(help="A COCO JSON file or a folder of YOLO text files. Default: the manifest's boxes."),
]


def register(app: Typer) -> None:
    roi = Typer(no_args_is_help=True, rich_markup_mode=None)
    roi.command()(show)
    roi.command()(train)
    app.add_typer(roi, name="roi", help="Check the face or fingertip finder, or train your own.")


def show(
    inputs: Annotated[list[Path], Argument(help="Images, videos, folders or manifests.")],
    out: Annotated[Path, Option(help="The contact sheet to write: .png or .jpg.")] = Path(
        "roi.png"
    ),
    modality: Annotated[
        Literal["face", "finger"] | None,
        Option(help="What the captures show. Default: face, or finger with --finder."),
    ] = None,
    finder: Annotated[Path | None, Option(help="A finder from `padlab roi train`.")] = None,
    boxes: Boxes = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Count misses by this column. Repeatable.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="Try a random sample of at most this many.")] = 1000,
    frames: options.Frames = 3,
    path_pattern: options.PathPattern = None,
    where: options.Where = None,
    column: options.Columns = None,
    bona_fide_label: options.BonaFideLabel = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw the boxes that the finder gives on a contact sheet, and count its misses."""
    from padlab.data.samples import file_of, with_frames
    from padlab.detector.inputs import gather_inputs
    from padlab.finders.annotations import no_boxes, read_annotations
    from padlab.finders.sheet import MOST_TILES, sheet_format, write_sheet
    from padlab.finders.survey import count_misses, survey
    from padlab.imaging.finders import choose_finder
    from padlab.runs.finder_notes import require_safe_finder
    from padlab.tables.values import find_column

    sheet_format(out)
    source = options.data_source(
        inputs,
        path_pattern=path_pattern,
        bona_fide_label=bona_fide_label,
        columns=column,
        where=where,
    )
    samples = gather_inputs(source)
    table = samples.table
    if out.exists() and any(file_of(r).resolve() == out.resolve() for r in table.to_dicts()):
        raise PadlabError(f"--out {out} is among the captures. Choose another name.")
    refuse_existing(out, overwrite=overwrite)
    columns = [find_column(table, name, "--by") for name in by or ()]
    stored = choose_finder(modality or ("finger" if finder else "face"), finder)
    if finder:
        require_safe_finder(finder)
    if table.height > limit:
        say(f"Trying {limit:,} of {table.height:,} captures. Raise --limit to try more.")
        table = table.sample(limit, seed=0)
    table = with_frames(samples.changed(table), frames).table
    annotations = read_annotations(table.to_dicts(), boxes)
    if boxes and not any(annotations):
        raise no_boxes(samples.name, boxes)

    findings = survey(stored.open(), table, annotations)
    write_sheet(table, findings, out)
    total = count_misses(findings)
    print(f"{total.captures:,} {'synthetic ' * samples.synthetic}captures: {total}")
    for name in columns:
        values = table[name].fill_null("(empty)").to_list()
        for value in sorted(set(values)):
            own = [finding for finding, v in zip(findings, values, strict=True) if v == value]
            print(printable(f"  {name}={value}: {count_misses(own)}"))
    part = f", with {MOST_TILES} of them, failures first" if total.captures > MOST_TILES else ""
    say(f"Wrote {out}{part}")
    if not (modality or finder) and total.without_box > total.captures / 2:
        say("It looked for faces. For finger photos, pass --modality finger.")


def train(
    data: options.Data,
    out: Annotated[Path, Option(help="The finder folder to write.")],
    boxes: Boxes = None,
    hold_out: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="As in `padlab run`. Repeatable.")
    ] = None,
    no_labels: Annotated[
        bool, Option("--no-labels", help="The photos are not labelled bona fide or attack.")
    ] = False,
    epochs: Annotated[int, Option(help="Passes over the training photos.")] = 12,
    seed: options.Seed = 0,
    backbone: Annotated[
        str, Option(help="A convolutional network from timm.")
    ] = "mobilenetv3_large_100.ra_in1k",
    size: Annotated[int, Option(help="The side that photos are shrunk to for finding.")] = 256,
    random_weights: Annotated[
        bool, Option("--random-weights", help="Start from no pretrained weights.")
    ] = False,
    path_pattern: options.PathPattern = None,
    where: options.Where = None,
    column: options.Columns = None,
    bona_fide_label: options.BonaFideLabel = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a Faster R-CNN fingertip finder on the training subjects' boxes."""
    require_extra("train", "roi train")
    from padlab.finders.survey import MissCounts
    from padlab.finders.train import FinderSettings, train_finder

    source = options.data_source(
        data,
        path_pattern=path_pattern,
        bona_fide_label=bona_fide_label,
        columns=column,
        where=where,
    )
    with options.as_options():
        settings = FinderSettings(
            data=source,
            boxes=boxes,
            labelled=not no_labels,
            hold_out=tuple(hold_out or ()),
            seed=seed,
            backbone=backbone,
            random_weights=random_weights,
            size=size,
            epochs=epochs,
        )
    record = train_finder(settings, out, overwrite=overwrite)
    held_out = MissCounts(**record.held_out)
    if held_out.captures:
        print(f"{held_out.captures:,} held-out {'synthetic ' * record.synthetic}photos: {held_out}")
    else:
        print("No dev or test photo has an annotation, so the finder is untested.")
    say(f"Next: padlab run DATA --modality finger --finder {options.quoted(out)} --out DIR")
    say("Give it the same data, --hold-out and --seed, so that it tests on other subjects.")
