"""Wrap an ONNX classifier as a detector folder."""

import os
import re
from pathlib import Path
from typing import Literal

from padlab.adapting.importing.verification import TEST_IMAGES, imported_graph
from padlab.graphs.foreign.conventions import InputConvention, OutputConvention
from padlab.graphs.foreign.loading import load_foreign
from padlab.runtime.captures import Channels
from padlab.runtime.folder import check_detector_output, write_detector
from padlab.runtime.imaging.crops import Resampling, View
from padlab.runtime.imaging.published_crops import Edge
from padlab.runtime.judge import Roi
from padlab.runtime.modalities import modality_named
from padlab.runtime.spec import FIXED, DetectorSpec, StoredDetector, Threshold
from padlab.scoring.detector import Detector
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.support.progress import log
from padlab.support.validation import as_options


def import_model(
    model: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    size: int | str | None = None,
    channels: Channels | None = None,
    value_range: Literal["0-1", "0-255"] | None = None,
    normalise: str | None = None,
    resize: Resampling | None = None,
    crop_scale: float | None = None,
    crop_shape: Literal["box", "square"] | None = None,
    crop_edge: Edge | None = None,
    outputs: Literal["logits", "probabilities"] | None = None,
    bona_fide_class: int | None = None,
    higher_is: Literal["bona_fide", "attack"] | None = None,
    output: str | None = None,
    layout: Literal["nchw", "nhwc"] | None = None,
    threshold: float = 0.5,
    modality: str = "face",
    roi: Roi = "auto",
    finder: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Detector:
    """Wrap an ONNX image classifier as a padlab detector.

    An ONNX file does not say how its input is prepared or what its output means, and padlab does
    not guess. Take each required value from the code that runs the model. padlab checks that the
    detector gives the model's own scores, but it cannot notice a wrong channel order or class, so
    audit the result on labelled captures.

    Parameters
    ----------
    model : str or path
        The ONNX file. Its input must be one colour image.
    out : str or path
        The detector folder to write.
    size : int or str
        Required. The side of the model's input in pixels, or its height and width, as in "80x60".
    channels : {"rgb", "bgr"}
        Required. The order of the colour channels that the model expects.
    value_range : {"0-1", "0-255"}
        Required. The range of the pixel values before they are normalised.
    normalise : str
        Required. "none", "imagenet", or "MEAN/STD" with one or three numbers each, as in
        "0.5/0.5". The numbers are on the scale of `value_range`, in the order of `channels`.
    resize : {"bilinear", "bicubic", "area", "area-lanczos"}
        Required. How the crop is resized. cv2.resize is "bilinear" by default. Pillow and
        torchvision average over pixels, as "area" does.
    crop_scale : float
        Required unless `roi` is "none". The crop's size, as a multiple of the box that is found.
    crop_shape : {"box", "square"}
        Required unless `roi` is "none". Whether the crop keeps the box's proportions or is square.
    crop_edge : {"slide", "clip", "black", "reflect"}, default="slide"
        What happens to a crop that passes the picture's edge: it is moved inside, cut off, padded
        with black, or padded with a mirror image.
    outputs : {"logits", "probabilities"}
        Required. What the model outputs. For a depth map, use "probabilities".
    bona_fide_class : int, default=None
        The index of the bona fide class, from 0. Required if the model gives a value per class.
    higher_is : {"bona_fide", "attack"}, default=None
        The class that a higher value stands for. Required if the model gives one value or one map.
    output : str, default=None
        The name of the output that holds the scores, if the model has several outputs.
    layout : {"nchw", "nhwc"}, default=None
        The order of the input's axes, if its shape does not show that.
    threshold : float, default=0.5
        A capture is accepted if its probability of being bona fide is at least this.
    modality : {"face", "finger"}, default="face"
        What the captures show.
    roi : {"auto", "none"}, default="auto"
        "auto" finds the face or fingertip and crops it. "none" gives the model the whole image.
    finder : str or path, default=None
        A fingertip finder from `padlab roi train`, to use in place of the default one.
    overwrite : bool, default=False
        Replace an earlier detector at `out`.

    Returns
    -------
    Detector
        The new detector, loaded from `out`.

    Examples
    --------
    This toy model's logit is the mean of its input.

    >>> import padlab
    >>> import onnx.parser
    >>> toy = onnx.parser.parse_model(
    ...     '<ir_version: 8, opset_import: ["" : 13]> toy (float[1, 3, 32, 32] x) '
    ...     "=> (float[1, 1] y) { mean = ReduceMean(x)  y = Flatten(mean) }"
    ... )
    >>> onnx.save(toy, "toy.onnx")
    >>> detector = padlab.import_model(
    ...     "toy.onnx", out="toy", roi="none", size=32, channels="rgb", value_range="0-1",
    ...     normalise="none", resize="bilinear", outputs="logits", higher_is="bona_fide",
    ... )
    >>> detector.check("photo.png").decision
    'bona_fide'
    """
    model, out = Path(model), Path(out)
    crop = {
        f"{option('crop_scale')} NUMBER": crop_scale,
        f"{option('crop_shape')} box|square": crop_shape,
    }
    if roi == "none" and (finder or crop_edge or any(crop.values())):
        raise PadlabError(
            f"{option('roi', 'none')} uses the whole image, so nothing is cropped. Leave out "
            f"{option('crop_scale')}, {option('crop_shape')}, {option('crop_edge')} and "
            f"{option('finder')}.",
            "conflicting_options",
        )
    _require(
        {
            f"{option('size')} PIXELS": size,
            f"{option('channels')} rgb|bgr": channels,
            f"{option('value_range')} 0-1|0-255": value_range,
            f"{option('normalise')} none|imagenet|MEAN/STD": normalise,
            f"{option('resize')} bilinear|bicubic|area|area-lanczos": resize,
            **(crop if roi != "none" else {}),
            f"{option('outputs')} logits|probabilities": outputs,
            f"{option('bona_fide_class')} N (or {option('higher_is')}, for one value)": higher_is
            or bona_fide_class,
        }
    )
    assert size and channels and value_range and normalise and resize and outputs
    check_detector_output(out, overwrite=overwrite, inputs=[model])
    found_by = (
        modality_named(modality).finder(Path(finder) if finder else None) if roi != "none" else None
    )
    height, width = _sides(size)
    with as_options():
        fed = InputConvention(height, channels, value_range, normalise, layout, width)
        foreign = load_foreign(model, fed, output)
        view = View(
            scale=crop_scale or 1,
            size=foreign.height,
            width=None if foreign.width == foreign.height else foreign.width,
            shape=crop_shape or "square",
            resampling=resize,
            edge=crop_edge or "slide",
        )
        spec = DetectorSpec(
            views=(view,),
            model=f"imported:{model.stem}",
            modality=modality,
            precision="as imported",
            finder=found_by.kind if found_by else None,
            threshold=Threshold(
                value=threshold,
                operating_point=FIXED,
                chosen_on="no captures: it was set on import",
            ),
        )
        read = OutputConvention(
            kind=outputs, bona_fide_class=bona_fide_class, higher_is=higher_is, name=output
        )
    graph, difference = imported_graph(foreign, read)
    write_detector(StoredDetector(spec, graph, found_by), out)
    log.info(
        f"On {TEST_IMAGES} generated images, the detector's scores are within {difference:.0e} of "
        "the model's own."
    )
    return Detector.load(out, roi=roi)


def _sides(size: int | str) -> tuple[int, int | None]:
    stated = re.fullmatch(r"([0-9]+)(?:\s*[xX×,]\s*([0-9]+))?", str(size).strip())
    if not stated or not all(8 <= int(side) <= 4096 for side in stated.groups() if side):
        raise PadlabError(
            f"{option('size')} takes a side of 8 to 4096 pixels, or a height and a width such as "
            f"80x60; got '{size}'.",
            "bad_option",
        )
    return int(stated[1]), int(stated[2]) if stated[2] else None


def _require(stated: dict[str, object]) -> None:
    if missing := [name for name, value in stated.items() if value in (None, "")]:
        lines = "".join(f"\n  {name}" for name in missing)
        raise PadlabError(
            "An ONNX file does not say how its input is prepared or what its output means, and a "
            "wrong guess would give plausible but wrong scores. Look in the code that runs the "
            f"model, and give these options:{lines}",
            "missing_option",
        )
