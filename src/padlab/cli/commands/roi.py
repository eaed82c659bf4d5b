from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.cli.options import Repeated, repeatable
from padlab.support.errors import PadlabError
from padlab.support.extras import require_extra
from padlab.support.progress import log, printable
from padlab.support.validation import as_options

Boxes = Annotated[
    Path | None,
    Option(
        help="The true boxes, as a COCO JSON file or a folder of YOLO text files. [default: "
        "the manifest's boxes]"
    ),
]
SaveBoxes = Annotated[
    Path | None,
    Option(help="A new folder for the boxes that were found, as YOLO text files to correct."),
]


@options.reads_samples
def show(
    context: Context,
    inputs: Annotated[list[Path], Argument(help="Images, videos, folders or manifests.")],
    out: Annotated[Path, Option(help="The contact sheet to write: .png or .jpg.")] = Path(
        "roi.png"
    ),
    modality: Annotated[
        str | None, Option(help="What the captures show. [default: face, or finger with --finder]")
    ] = None,
    finder: options.Finder = None,
    boxes: Boxes = None,
    save_boxes: SaveBoxes = None,
    by: Annotated[
        Repeated, repeatable("COLUMN", "Count the finder's misses for each group of this column.")
    ] = None,
    limit: Annotated[
        int, Option(min=1, help="Try a random sample of at most this many captures.")
    ] = 1000,
    frames: Annotated[
        int, Option(min=1, help="The number of frames to sample from each video.")
    ] = 3,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw the boxes that the finder gives on a contact sheet, and count its misses."""
    from padlab.training.fingertips.show import show_finder

    reading: dict[str, Any] = options.reading(context) | {"frames": frames}
    samples = padlab.load_samples(inputs, labelled=False, **reading)
    typed = options.typed_options(context, *reading, "column", "out", "finder", "boxes")
    typed |= {"finder": finder, "boxes": boxes, "save_boxes": save_boxes}
    print(printable("\n".join(show_finder(samples, out, **typed))))


@options.reads_samples
def train(
    context: Context,
    data: options.Data,
    out: Annotated[Path, Option(help="The finder folder to write.")],
    boxes: Boxes = None,
    save_boxes: SaveBoxes = None,
    hold_out: Annotated[
        Repeated,
        repeatable(
            "COLUMN=VALUE", "Use the rows with this value as the test set, as in `padlab run`."
        ),
    ] = None,
    no_labels: Annotated[
        bool,
        Option("--no-labels", help="Split the photos without regard to their labels."),
    ] = False,
    epochs: Annotated[
        int | None,
        Option(help="The number of passes over the training photos. [default: 800 batches]"),
    ] = None,
    seed: options.Seed = 0,
    backbone: Annotated[
        str, Option(help="The name of a convolutional network from timm.")
    ] = "mobilenetv3_large_100.ra_in1k",
    size: Annotated[
        int, Option(help="The size in pixels that photos are shrunk to for the finder.")
    ] = 256,
    random_weights: options.RandomWeights = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a Faster R-CNN fingertip finder. It needs neither boxes nor labels."""
    require_extra("train", "roi train")
    from padlab.training.fingertips.survey import MissCounts
    from padlab.training.fingertips.train import FinderSettings, train_finder

    reading = options.reading(context)
    labelled = not no_labels
    try:
        samples = padlab.load_samples(data, labelled=labelled, **reading)
    except PadlabError:
        samples, labelled = padlab.load_samples(data, labelled=False, **reading), False
        if samples.table["label"].count():  # The photos have labels, so the error is in those.
            raise
    not_settings = ("column", "out", "overwrite", "no_labels", "save_boxes")
    typed = options.typed_options(context, *reading, *not_settings)
    typed |= {"backbone": backbone, "size": size, "epochs": epochs}
    with as_options():
        settings = FinderSettings(data=samples.source, labelled=labelled, **typed)
    record = train_finder(samples, settings, out, save_boxes=save_boxes, overwrite=overwrite)
    held_out = MissCounts(**record.held_out)
    if held_out.captures:
        print(f"{held_out.captures:,} held-out {'synthetic ' * record.synthetic}photos: {held_out}")
    else:
        print("No dev or test photo has a box, so the finder is untested.")
    log.info(f"Next: padlab run DATA --modality finger --finder {as_typed(out)} --out DIR")
    log.info(
        "Give that run the same data, --hold-out and --seed, so that its test subjects "
        "are new to the finder too."
    )
