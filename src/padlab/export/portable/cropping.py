"""The crop that an app must make, if a portable file leaves out the detector's finder."""

from padlab.runtime.spec import DetectorSpec


def crop_advice(spec: DetectorSpec, *, whole: bool) -> str | None:
    """Say how to crop a picture for the file, or return None if it takes whole pictures."""
    if not (whole and spec.finder):
        return None
    region = "face" if spec.modality == "face" else "fingertip"
    warning = (
        f"Your app must crop each picture. The detector works on crops around the {region}, and "
        f"this file does not find the {region}. Given whole pictures, it can let attacks in."
    )
    crops = dict.fromkeys((view.scale, view.shape) for view in spec.views)
    if len(crops) > 1:
        return (
            f"{warning} The detector sees {len(crops)} different crops and the file takes one, so "
            "no crop gives the detector's scores. Test the file on your app's own crops."
        )
    [(scale, shape)] = crops
    cut = {
        "square": f"a square of {scale:g} times the longer side",
        "box": f"{scale:g} times the width and height",
    }[shape]
    return (
        f"{warning} Cut out {cut} of the {region}'s box, centred on that box. Move and shrink the "
        "crop to keep it inside the picture."
    )
