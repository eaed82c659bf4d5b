from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from padlab.cli import options
from padlab.errors import PadlabError
from padlab.files import refuse_existing
from padlab.progress import printable


def register(app: Typer) -> None:
    app.command("import")(import_model)


def import_model(
    model: Annotated[Path, Argument(metavar="MODEL.onnx", help="An image classifier.")],
    out: Annotated[Path, Option(help="The detector folder to write.")],
    size: Annotated[
        int | None, Option(min=8, max=4096, help="The side of the model's input, in pixels.")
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
        Literal["bilinear", "bicubic", "area"] | None,
        Option(help="cv2.resize is bilinear. Pillow and torchvision average, as area does."),
    ] = None,
    crop_scale: Annotated[
        float | None, Option(min=0.1, max=100, help="The crop, as a multiple of the found box.")
    ] = None,
    crop_shape: Annotated[
        Literal["box", "square"] | None, Option(help="The box's own proportions, or a square.")
    ] = None,
    outputs: Annotated[
        Literal["logits", "probabilities"] | None, Option(help="What the model gives.")
    ] = None,
    bona_fide_class: Annotated[
        int | None, Option(min=0, help="The position of bona fide in the output, from 0.")
    ] = None,
    higher_is: Annotated[
        Literal["bona_fide", "attack"] | None, Option(help="For a model that gives one value.")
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
    modality: Annotated[Literal["face", "finger"], Option(help="What the captures show.")] = "face",
    roi: options.Roi = "auto",
    finder: Annotated[Path | None, Option(help="A finder from `padlab roi train`.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Wrap an ONNX classifier as a detector. Nothing about its input or output is guessed."""
    from padlab.detector.folder import StoredDetector, refuse_runs_detector, write_detector
    from padlab.detector.importing.checked import PROBES, imported_graph
    from padlab.detector.importing.conventions import InputConvention, OutputConvention
    from padlab.detector.spec import DetectorSpec, Threshold
    from padlab.imaging.crops import View
    from padlab.imaging.finders import choose_finder

    crop = {"--crop-scale NUMBER": crop_scale, "--crop-shape box|square": crop_shape}
    if roi == "none" and (finder or any(crop.values())):
        raise PadlabError("--roi none uses the whole image. Leave out the crop and the finder.")
    _require(
        {
            "--size PIXELS": size,
            "--channels rgb|bgr": channels,
            "--range 0-1|0-255": value_range,
            "--normalise none|imagenet|MEAN/STD": normalise,
            "--resize bilinear|bicubic|area": resize,
            **(crop if roi == "auto" else {}),
            "--outputs logits|probabilities": outputs,
            "--bona-fide-class N (or --higher-is, for one value)": higher_is or bona_fide_class,
        }
    )
    assert size and channels and value_range and normalise and resize and outputs
    if model.resolve().is_relative_to(out.resolve()):
        raise PadlabError(f"--out {out} would replace the model. Choose another folder.")
    refuse_runs_detector(out)
    refuse_existing(out, overwrite=overwrite)
    with options.as_options():
        shape = crop_shape or "square"
        view = View(scale=crop_scale or 1, size=size, shape=shape, resampling=resize)
        limit = Threshold(
            value=0.5 if threshold is None else threshold,
            operating_point="fixed",
            chosen_on="no captures: it was set on import",
        )
    graph, difference = imported_graph(
        model,
        InputConvention(size, channels, value_range, normalise, layout),
        OutputConvention(outputs, bona_fide_class, higher_is, output),
    )
    stored_finder = choose_finder(modality, finder) if roi == "auto" else None
    spec = DetectorSpec(
        views=(view,),
        model=f"imported:{model.stem}",
        modality=modality,
        precision="as imported",
        finder=stored_finder.kind if stored_finder else None,
        threshold=limit,
    )
    write_detector(StoredDetector(spec, graph, stored_finder), out)
    print(
        printable(
            f"Wrote {out}. On {PROBES} generated images, its scores are within {difference:.0e} of "
            "the model's own.\nThat cannot show that the options are right, and the threshold "
            f"({limit.value:g}) is untested. Try labelled captures:\n"
            f"  padlab score {options.quoted(out)} DATA --out scores.csv"
        )
    )


def _require(stated: dict[str, object]) -> None:
    if missing := [option for option, value in stated.items() if value in (None, "")]:
        lines = "".join(f"\n  {option}" for option in missing)
        raise PadlabError(
            "An ONNX file does not say how its model is fed or read, and a wrong guess would give "
            f"plausible scores. Look in the code that runs the model, and state:{lines}"
        )
