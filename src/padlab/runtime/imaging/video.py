"""Sampling upright frames from a video, at even steps of time."""

import io
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from padlab.runtime.imaging.animation import animation_frames, frame_durations, is_animation
from padlab.runtime.imaging.colour import from_primaries
from padlab.runtime.imaging.decode import Pixels, first_bytes, is_heif, needs_decoder
from padlab.runtime.imaging.hdr import HLG, PQ, tone_mapped
from padlab.support.cores import usable_cores
from padlab.support.errors import CaptureError, OversizeError

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

VideoSource: TypeAlias = str | os.PathLike[str] | bytes

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".avi", ".mkv", ".webm"})
DEFAULT_FRAMES = 15

_MOST_THREADS = 4
_AVIF_BRANDS = (b"avif", b"avis")
_QUICKTIME_ATOMS = (b"moov", b"mdat", b"wide", b"free", b"skip")


@dataclass(frozen=True)
class VideoLimits:
    seconds: float = 600
    size: int = 4_000_000_000
    """The largest file size, in bytes."""
    pixels: int = 36_000_000
    """The largest number of pixels in one frame. An 8K frame has 33 million."""

    @property
    def frames(self) -> int:
        """Return the largest number of frames, which allows for slow motion at 240 a second.

        A limit on the duration alone would not bound the work.
        """
        return round(240 * self.seconds)


LIMITS = VideoLimits()


@dataclass(frozen=True)
class Timeline:
    """A timeline holds what a video's packets say about its frames, without decoding them."""

    length: int
    """The number of frames."""
    stamps: Sequence[int]
    """The frames' presentation timestamps, in order. Some formats have none."""
    keyframes: Sequence[tuple[int, int]]
    """The timestamp and packet number of each place where decoding can start."""
    times: Sequence[int] = ()
    """The frames' start times and then the last one's end, or empty if unknown."""
    is_animation: bool = False
    """Whether the file is an animated picture, which Pillow reads, and not a video."""

    def sample(self, count: int) -> list[int]:
        """Split the duration into equal parts, and return the frame at the middle of each.

        A frame that is held for several parts is returned as often as its duration warrants, and
        the other parts share the remaining time. No part is much shorter than the shortest frame,
        so a short clip has fewer than `count` parts.
        """
        if not self.times:
            return spread(self.length, count)
        durations = np.diff(self.times)
        span = int(durations.sum())
        count = min(count, round(span / durations[durations > 0].min()))
        parts = np.rint(durations * count / span).astype(int)
        parts[parts < 2] = 0
        ends = np.cumsum(durations * (parts == 0))
        left = count - int(parts.sum()) if ends[-1] else 0
        moments = [(2 * part + 1) * int(ends[-1]) // (2 * left) for part in range(left)]
        np.add.at(parts, np.searchsorted(ends, moments, side="right"), 1)
        return [index for index in np.flatnonzero(parts).tolist() for _ in range(parts[index])]

    def first_packet(self, index: int) -> int:
        """Return the number of the packet at which decoding must start to give this frame."""
        if not self.stamps:
            return 0
        before = bisect_right(self.keyframes, self.stamps[index], key=lambda key: key[0])
        return self.keyframes[before - 1][1] if before else 0


def is_video_name(path: str | os.PathLike[str]) -> bool:
    return PurePath(path).suffix.lower() in VIDEO_SUFFIXES


def is_video(source: VideoSource) -> bool:
    """Return whether a file is a video or an animated picture.

    The content decides, since uploads have no name and files can have the wrong one.
    """
    try:
        # Opening a pipe would wait for ever.
        head = first_bytes(source) if isinstance(source, bytes) or Path(source).is_file() else b""
    except OSError:
        return False  # The image decoder will report the problem.
    if head.startswith(b"\x89PNG") or head[8:] in (b"WEBP", *_AVIF_BRANDS):
        return is_animation(source)
    if head[4:8] == b"ftyp":
        return not is_heif(head)
    is_avi = head[:4] == b"RIFF" and head[8:] == b"AVI "
    return is_avi or head[:4] == b"\x1a\x45\xdf\xa3" or head[4:8] in _QUICKTIME_ATOMS


def spread(total: int, count: int) -> list[int]:
    """Return the middles of `count` equal parts of `range(total)`, or all of a shorter range."""
    count = min(count, total)
    return [(2 * part + 1) * total // (2 * count) for part in range(count)]


def sample_indices(source: VideoSource, count: int) -> Counter[int]:
    """Return the sampled frames in order, each with the number of moments at which it is shown."""
    return Counter(read_timeline(source).sample(count))


def read_frames(source: VideoSource, indices: Iterable[int]) -> Iterator[tuple[int, Pixels]]:
    """Yield the index and pixels of each of these frames, in order."""
    timeline = read_timeline(source)
    wanted = sorted(set(indices))
    present = [index for index in wanted if index < timeline.length]
    yield from decode_frames(source, timeline, present, LIMITS)
    if len(present) < len(wanted):
        raise CaptureError(f"unreadable video: it ends before frame {wanted[len(present)]}")


def read_timeline(source: VideoSource, limits: VideoLimits = LIMITS) -> Timeline:
    """Read a video's timeline from its packets.

    The header cannot be trusted for this: a browser's WebM has no frame count, and an edit list can
    hide frames.
    """
    if is_animation(source):
        durations = frame_durations(source, limits.frames, limits.pixels)
        _refuse_length(sum(durations) / 1000, limits)
        return Timeline(len(durations), (), (), [0, *accumulate(durations)], is_animation=True)
    stamps: list[int | None] = []
    keyframes, spans = [], []
    with _opened(source, limits) as container:
        picture = container.streams.video[0]
        # AVI does not store the display order, so its timestamps are FFmpeg's guesses.
        guessed = container.format.name == "avi"
        first, last, number = np.inf, -np.inf, 0
        for packet in container.demux():
            if packet.is_corrupt:
                raise CaptureError("unreadable video: it is cut short or damaged")
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is not None and packet.time_base and not packet.is_discard:
                first = min(first, float(stamp * packet.time_base))
                last = max(last, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream_index != picture.index or not packet.size:
                continue
            if packet.is_keyframe and packet.pts is not None:
                keyframes.append((packet.pts, number))
            if not packet.is_discard:
                stamps.append(packet.pts)
                if (start := packet.dts if guessed else stamp) is not None:
                    spans.append((start, packet.duration or 0))
            number += 1
            if number > limits.frames:
                raise OversizeError(f"video too long: the limit is {limits.frames:,} frames")
            _refuse_length(last - first, limits)
        if not stamps:
            raise CaptureError("unreadable video: it has no frames")
        if last + 1 < 0.9 * _stated_seconds(container):
            raise CaptureError("unreadable video: it is cut short or damaged")
        known = sorted({stamp for stamp in stamps if stamp is not None})
        trusted = len(known) == len(stamps) and not guessed
    times = _times(spans) if len(spans) == len(stamps) else ()
    return Timeline(len(stamps), known if trusted else (), sorted(keyframes), times)


def _times(spans: Sequence[tuple[int, int]]) -> Sequence[int]:
    """Return `Timeline.times` from each frame's start and duration.

    A browser's WebM states no durations, so the last frame then lasts as long as the one before.
    """
    starts = sorted(start for start, _ in spans)
    if starts[0] == starts[-1]:
        return ()
    return [*starts, starts[-1] + max(max(spans)[1] or starts[-1] - starts[-2], 1)]


def decode_frames(
    source: VideoSource, timeline: Timeline, indices: Sequence[int], limits: VideoLimits
) -> Generator[tuple[int, Pixels], None, None]:
    """Yield the index and pixels of each wanted frame.

    Packets that no wanted frame depends on are skipped, so a long clip costs little more than a
    short one.
    """
    if timeline.is_animation:
        yield from animation_frames(source, indices)
        return
    waiting = list(reversed(indices))
    if not waiting:
        return
    with _opened(source, limits) as container:
        picture = container.streams.video[0]
        # A stream can change its frame size after the header was checked.
        picture.codec_context.options = {"max_pixels": str(_padded(limits.pixels))}
        picture.codec_context.thread_type = "AUTO"
        picture.codec_context.thread_count = usable_cores(_MOST_THREADS)
        wanted_stamps = {timeline.stamps[index] for index in indices if timeline.stamps}
        number, shown, passing = -1, -1, False
        for packet in container.demux(picture):
            number += bool(packet.size)
            if packet.size and number < timeline.first_packet(waiting[-1]):
                passing = True
                continue
            if passing:
                picture.codec_context.flush_buffers()
                passing = False
            # A frame is not decoded if it is not wanted and no other frame depends on it.
            is_wanted = not wanted_stamps or packet.pts is None or packet.pts in wanted_stamps
            picture.codec_context.skip_frame = "DEFAULT" if is_wanted else "NONREF"
            for frame in picture.codec_context.decode(packet):
                shown += 1
                if timeline.stamps and frame.pts is not None:
                    shown = bisect_right(timeline.stamps, frame.pts) - 1
                while waiting and waiting[-1] <= shown:
                    yield waiting.pop(), _upright(frame, float(picture.sample_aspect_ratio or 1))
                if not waiting:
                    return
    raise CaptureError(f"unreadable video: it ends before frame {waiting[-1]}")


def _upright(frame: "VideoFrame", pixel_aspect: float) -> Pixels:
    """Return a frame as a player shows it: with square pixels, rotated and mirrored as stated."""
    width = max(round(frame.width * min(max(pixel_aspect, 0.5), 2)), 1)
    transfer, primaries = frame.color_trc, frame.color_primaries
    if transfer in (HLG, PQ):
        signal = np.asarray(frame.to_ndarray(format="gbrp16le", width=width), np.uint16)
        pixels = tone_mapped(signal, transfer, primaries)
    else:
        pixels = np.asarray(frame.to_ndarray(format="rgb24", width=width), np.uint8)
        pixels = from_primaries(pixels, primaries)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is not None:
        # A stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels)


@contextmanager
def _opened(source: VideoSource, limits: VideoLimits) -> Iterator["InputContainer"]:
    with needs_decoder("a video", "av"):
        import av

    # FFmpeg cannot mistake an absolute path for a URL.
    file = io.BytesIO(source) if isinstance(source, bytes) else str(Path(source).absolute())
    options = {
        # Playlist formats would make the decoder open other files or addresses.
        "format_whitelist": "mov,mp4,avi,matroska,webm",
        # Opening decodes a few frames, before their size can be checked here.
        "max_pixels": str(_padded(limits.pixels)),
    }
    try:
        size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
        if size == 0:
            raise CaptureError("unreadable video: the file is empty")
        if size > limits.size:
            raise OversizeError(f"video too large: the limit is {limits.size / 1e6:,g} MB")
        with av.open(file, mode="r", options=options) as container:
            if not container.streams.video:
                raise CaptureError("unreadable video: it has no picture stream")
            codec = container.streams.video[0].codec_context
            if codec is None:
                raise CaptureError("unreadable video: its codec is not known")
            most = f"the limit of {limits.pixels / 1e6:g} megapixels"
            if codec.width * codec.height > limits.pixels:
                raise OversizeError(f"video too large: {codec.width}×{codec.height} exceeds {most}")
            if not codec.width:  # Some decoders report a size of 0 after refusing a frame.
                raise CaptureError(f"unreadable video: its frames are damaged, or exceed {most}")
            _refuse_length(_stated_seconds(container), limits)
            yield container
    except (av.FFmpegError, OSError) as error:
        raise CaptureError(f"unreadable video: {error.strerror}") from error


def _padded(pixels: int) -> int:
    """Raise a pixel limit to allow for the padding to whole blocks, which decoders count."""
    return round(1.25 * pixels) + 128 * 128


def _stated_seconds(container: "InputContainer") -> float:
    return (container.duration or 0) / 1e6


def _refuse_length(seconds: float, limits: VideoLimits) -> None:
    if seconds > limits.seconds:
        raise OversizeError(f"video too long: the limit is {limits.seconds:g} seconds")
