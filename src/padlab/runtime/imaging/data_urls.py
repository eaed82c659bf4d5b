"""Embedding pictures in web pages as data URLs."""

import base64
import io

from PIL import Image

from padlab.runtime.imaging.decode import Pixels


def jpeg_url(picture: Pixels, longest_side: int) -> str:
    """Return a data URL of the picture, shrunk to fit and without the capture's metadata."""
    image, content = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((longest_side, longest_side))
    image.save(content, "JPEG", quality=90, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
