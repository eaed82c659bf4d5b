from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.support.progress import printable


def import_model(
    context: Context,
    model: Annotated[
        Path, Argument(metavar="MODEL.onnx", help="The ONNX image classifier to import.")
    ],
    out: Annotated[Path, Option(help="The detector folder to write.")],
    size: Annotated[
        str | None,
        Option(
            metavar="PIXELS",
            help="The size of the model's input: the side of a square, or HEIGHTxWIDTH.",
        ),
    ] = None,
    channels: Annotated[
        Literal["rgb", "bgr"] | None,
        Option(help="The order of the colour channels that the model expects."),
    ] = None,
    value_range: Annotated[
        Literal["0-1", "0-255"] | None,
        Option("--range", help="The range of the pixel values before normalisation."),
    ] = None,
    normalise: Annotated[
        str | None,
        Option(
            metavar="MEAN/STD",
            help="How the model expects pixels to be normalised: none, imagenet, or MEAN/STD "
            "with one or three numbers each, such as 0.5/0.5.",
        ),
    ] = None,
    resize: Annotated[
        Literal["bilinear", "bicubic", "area", "area-lanczos"] | None,
        Option(
            help="How pictures were resized in training. Choose bilinear for cv2.resize's "
            "default, and area for Pillow or torchvision."
        ),
    ] = None,
    crop_scale: Annotated[
        float | None,
        Option(
            min=0.1,
            max=100,
            help="The size of the crop, as a multiple of the box around the face or fingertip.",
        ),
    ] = None,
    crop_shape: Annotated[
        Literal["box", "square"] | None,
        Option(help="Whether the crop keeps the box's proportions or is square."),
    ] = None,
    crop_edge: Annotated[
        Literal["slide", "clip", "black", "reflect"] | None,
        Option(
            help="What to do where the crop passes the picture's edge: slide it back inside, "
            "clip it, or pad it with black or a reflection. [default: slide]"
        ),
    ] = None,
    outputs: Annotated[
        Literal["logits", "probabilities"] | None,
        Option(help="Whether the model returns logits or probabilities."),
    ] = None,
    bona_fide_class: Annotated[
        int | None,
        Option(min=0, help="The index of the bona fide class in the output, counting from 0."),
    ] = None,
    higher_is: Annotated[
        Literal["bona_fide", "attack"] | None,
        Option(help="For a model that returns one value or one map: what a higher value means."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For a model with several outputs: the name of the one that holds the class "
            "scores.",
        ),
    ] = None,
    layout: Annotated[
        Literal["nchw", "nhwc"] | None,
        Option(help="The order of the input's axes, if its shape does not show that."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(min=0, max=1, help="The threshold on the probability of bona fide. [default: 0.5]"),
    ] = None,
    modality: options.Modality = "face",
    roi: options.Roi = "auto",
    finder: options.Finder = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a detector from an ONNX classifier.

    You must state how the model's input is prepared and what its output means, since padlab guesses
    neither.
    """
    spec = padlab.import_model(model, **options.typed_options(context)).spec
    print(
        printable(
            f"Wrote {out}. padlab cannot tell whether the options are right, and the threshold "
            f"({spec.threshold.value:g}) is untested. Check both on labelled captures:\n"
            f"  padlab score {as_typed(out)} DATA --out scores.csv"
        )
    )
