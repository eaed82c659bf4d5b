"""Pictures for web pages that load no file."""

import base64
import io

from PIL import Image

from padlab.runtime.imaging.decode import Pixels


def jpeg_url(picture: Pixels, longest_side: int) -> str:
    """Shrunk to fit, and free of the capture's metadata."""
    image, content = Image.fromarray(picture), io.BytesIO()
    image.thumbnail((longest_side, longest_side))
    image.save(content, "JPEG", quality=90, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
