"""Wrapping an ONNX classifier as a detector folder."""

import os
from pathlib import Path
from typing import Literal

from padlab.detector.captures import Channels
from padlab.detector.detector import Detector, Roi
from padlab.detector.folder import check_detector_output, write_detector
from padlab.detector.importing.checked import PROBES, imported_graph
from padlab.detector.importing.conventions import InputConvention, OutputConvention
from padlab.detector.spec import FIXED, DetectorSpec, StoredDetector, Threshold
from padlab.errors import PadlabError, as_options
from padlab.imaging.crops import Resampling, View
from padlab.imaging.finders import Modality, choose_finder
from padlab.imaging.published_crops import Edge
from padlab.progress import say


def import_model(
    model: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    size: int | None = None,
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
    modality: Modality = "face",
    roi: Roi = "auto",
    finder: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Detector:
    """Write a detector to `out`. Nothing about the model's input or output is guessed."""
    model, out = Path(model), Path(out)
    crop = {"--crop-scale NUMBER": crop_scale, "--crop-shape box|square": crop_shape}
    if roi == "none" and (finder or crop_edge or any(crop.values())):
        raise PadlabError("--roi none uses the whole image. Leave out the crop and the finder.")
    _require(
        {
            "--size PIXELS": size,
            "--channels rgb|bgr": channels,
            "--range 0-1|0-255": value_range,
            "--normalise none|imagenet|MEAN/STD": normalise,
            "--resize bilinear|bicubic|area|area-lanczos": resize,
            **(crop if roi != "none" else {}),
            "--outputs logits|probabilities": outputs,
            "--bona-fide-class N (or --higher-is, for one value)": higher_is or bona_fide_class,
        }
    )
    assert size and channels and value_range and normalise and resize and outputs
    check_detector_output(out, overwrite=overwrite, inputs=[model])
    found_by = choose_finder(modality, Path(finder) if finder else None) if roi != "none" else None
    with as_options():
        view = View(
            scale=crop_scale or 1,
            size=size,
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
        fed = InputConvention(
            size=size,
            channels=channels,
            value_range=value_range,
            normalise=normalise,
            layout=layout,
        )
        read = OutputConvention(
            kind=outputs, bona_fide_class=bona_fide_class, higher_is=higher_is, name=output
        )
    graph, difference = imported_graph(model, fed, read)
    write_detector(StoredDetector(spec, graph, found_by), out)
    say(f"On {PROBES} generated images, its scores are within {difference:.0e} of the model's own.")
    return Detector.load(out, roi=roi)


def _require(stated: dict[str, object]) -> None:
    if missing := [option for option, value in stated.items() if value in (None, "")]:
        lines = "".join(f"\n  {option}" for option in missing)
        raise PadlabError(
            "An ONNX file does not say how its model is fed or read, and a wrong guess would give "
            f"plausible scores. Look in the code that runs the model, and state:{lines}"
        )
