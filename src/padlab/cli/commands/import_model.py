from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.support.progress import printable


def import_model(
    context: Context,
    model: Annotated[Path, Argument(metavar="MODEL.onnx", help="An image classifier.")],
    out: Annotated[Path, Option(help="The detector folder to write.")],
    size: Annotated[
        str | None, Option(metavar="PIXELS", help="The side of the input, or HEIGHTxWIDTH.")
    ] = None,
    channels: Annotated[Literal["rgb", "bgr"] | None, Option(help="The model's order.")] = None,
    value_range: Annotated[
        Literal["0-1", "0-255"] | None, Option("--range", help="Pixel values before normalisation.")
    ] = None,
    normalise: Annotated[
        str | None,
        Option(metavar="MEAN/STD", help="none, imagenet, or one or three numbers each: 0.5/0.5."),
    ] = None,
    resize: Annotated[
        Literal["bilinear", "bicubic", "area", "area-lanczos"] | None,
        Option(help="cv2.resize is bilinear. Pillow and torchvision average, as area does."),
    ] = None,
    crop_scale: Annotated[
        float | None, Option(min=0.1, max=100, help="The crop, as a multiple of the found box.")
    ] = None,
    crop_shape: Annotated[
        Literal["box", "square"] | None, Option(help="The box's own proportions, or a square.")
    ] = None,
    crop_edge: Annotated[
        Literal["slide", "clip", "black", "reflect"] | None,
        Option(help="Where the crop passes the picture's edge. [default: slide]"),
    ] = None,
    outputs: Annotated[
        Literal["logits", "probabilities"] | None, Option(help="What the model gives.")
    ] = None,
    bona_fide_class: Annotated[
        int | None, Option(min=0, help="The position of bona fide in the output, from 0.")
    ] = None,
    higher_is: Annotated[
        Literal["bona_fide", "attack"] | None, Option(help="For one value, or one map.")
    ] = None,
    output: Annotated[
        str | None, Option(metavar="NAME", help="The class scores, among several outputs.")
    ] = None,
    layout: Annotated[
        Literal["nchw", "nhwc"] | None, Option(help="Where the input's shape leaves it open.")
    ] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=1, help="On the probability of bona fide. Default: 0.5.")
    ] = None,
    modality: options.Modality = "face",
    roi: options.Roi = "auto",
    finder: options.Finder = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Wrap an ONNX classifier as a detector. Nothing about its input or output is guessed."""
    spec = padlab.import_model(model, **options.typed_options(context)).spec
    print(
        printable(
            f"Wrote {out}. Nothing shows that the options are right, and the threshold "
            f"({spec.threshold.value:g}) is untested. Try labelled captures:\n"
            f"  padlab score {as_typed(out)} DATA --out scores.csv"
        )
    )
