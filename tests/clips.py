"""Small generated videos."""

import io
from fractions import Fraction
from types import SimpleNamespace

import av
from PIL import Image

from padlab.runtime.policies import Detail, clip_result


class _Pipe(io.RawIOBase):
    """A muxer that cannot seek back writes no length or index, like a browser's recorder."""

    def __init__(self):
        self.content = bytearray()

    def writable(self):
        return True

    def write(self, chunk):
        self.content += chunk
        return len(chunk)


def encode(frames, container="mp4", codec="libx264", *, rate=25, live=False, first=0, **settings):
    """RGB frames as the bytes of a video. `settings` are attributes of its stream.

    `stamps` says when each frame is shown, in steps of the rate.
    """
    stamps = settings.pop("stamps", range(first, first + len(frames)))
    file = _Pipe() if live else io.BytesIO()
    flags = {"movflags": "frag_keyframe+empty_moov"} if live and container == "mp4" else {}
    with av.open(file, "w", format=container, options=flags) as output:
        stream = output.add_stream(codec, rate=rate, options=settings.pop("options", {}))
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.gop_size = 8
        stream.codec_context.thread_count = 1
        if "display" in settings:
            degrees, mirrored = settings.pop("display")
            stream.set_display_rotation(degrees, hflip=mirrored)
        for name, value in settings.items():
            setattr(stream.codec_context, name, value)
        for number, pixels in zip(stamps, frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(
                format=stream.codec_context.pix_fmt,
                dst_colorspace=settings.get("colorspace"),
                dst_color_range=settings.get("color_range"),
            )
            frame.pts, frame.time_base = number, 1 / Fraction(rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return bytes(file.content) if live else file.getvalue()


def animate(frames, kind, milliseconds=40):
    """RGB frames as the bytes of an animated WEBP, PNG or AVIF."""
    first, *rest = map(Image.fromarray, frames)
    file = io.BytesIO()
    first.save(file, kind, save_all=True, append_images=rest, duration=milliseconds, lossless=True)
    return file.getvalue()


def decision_of_clip(results):
    """The decision on a clip whose frames have these results."""
    observer = SimpleNamespace(spec=SimpleNamespace(checks=(), limits=None))
    seen = [SimpleNamespace(result=own, by_score=own, image=None) for own in results]
    detail = Detail(every_region=False)
    return clip_result(
        observer, enumerate(seen), range(len(seen)), detail, every_frame=True
    ).decision
