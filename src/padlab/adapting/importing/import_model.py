"""Wrapping an ONNX classifier as a detector folder."""

import os
import re
from pathlib import Path
from typing import Literal

from padlab.adapting.importing.checked import PROBES, imported_graph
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
    """Write a detector to `out`. Nothing about the model's input or output is guessed."""
    model, out = Path(model), Path(out)
    crop = {
        f"{option('crop_scale')} NUMBER": crop_scale,
        f"{option('crop_shape')} box|square": crop_shape,
    }
    if roi == "none" and (finder or crop_edge or any(crop.values())):
        raise PadlabError(
            f"{option('roi', 'none')} uses the whole image. Leave out the crop and the finder."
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
        f"On {PROBES} generated images, its scores are within {difference:.0e} of the model's own."
    )
    return Detector.load(out, roi=roi)


def _sides(size: int | str) -> tuple[int, int | None]:
    stated = re.fullmatch(r"([0-9]+)(?:\s*[xX×,]\s*([0-9]+))?", str(size).strip())
    if not stated or not all(8 <= int(side) <= 4096 for side in stated.groups() if side):
        raise PadlabError(
            f"{option('size')} takes a side of 8 to 4096 pixels, or a height and a width such as "
            f"80x60; got '{size}'."
        )
    return int(stated[1]), int(stated[2]) if stated[2] else None


def _require(stated: dict[str, object]) -> None:
    if missing := [name for name, value in stated.items() if value in (None, "")]:
        lines = "".join(f"\n  {name}" for name in missing)
        raise PadlabError(
            "An ONNX file does not say how its model is fed or read, and a wrong guess would give "
            f"plausible scores. Look in the code that runs the model, and state:{lines}"
        )
