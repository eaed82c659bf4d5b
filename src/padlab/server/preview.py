"""The picture that was judged, in a form that every browser shows the same way up."""

from collections.abc import Sequence

from padlab.runtime.imaging.data_urls import jpeg_url
from padlab.runtime.imaging.decode import Pixels, decode_image
from padlab.runtime.imaging.video import is_video, read_frames
from padlab.runtime.results import Result
from padlab.server.schemas import Preview
from padlab.support.errors import CaptureError

_LONGEST_SIDE = 1024


def preview_of(files: Sequence[bytes], result: Result) -> Preview | None:
    """Return a preview of the judged picture, or None if the capture cannot be decoded."""
    try:
        picture = _deciding_picture(files, result)
    except CaptureError:
        return None
    height, width = picture.shape[:2]
    return Preview(width=width, height=height, url=jpeg_url(picture, _LONGEST_SIDE))


def _deciding_picture(files: Sequence[bytes], result: Result) -> Pixels:
    index = result.deciding_frame
    if index is not None and is_video(files[0]):
        [(_, picture)] = read_frames(files[0], [index])
        return picture
    return decode_image(files[index or 0])
