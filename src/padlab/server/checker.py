"""A bounded queue in front of a detector."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from fastapi import HTTPException

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import image_header
from padlab.runtime.imaging.video import is_video, read_timeline
from padlab.runtime.judge import Judge
from padlab.runtime.results import Result
from padlab.server.preview import preview_of
from padlab.server.schemas import Preview
from padlab.server.settings import ServiceSettings
from padlab.support.errors import CaptureError, OversizeError

T = TypeVar("T")

_NO_MEMORY = re.compile("bad.alloc|failed to allocate|out of memory|can't start new thread", re.I)
"""ONNX Runtime, OpenCV and Python's threads have no error class for a lack of memory."""


class Checker:
    """The queue and its workers. Only the event loop uses it, so its count needs no lock."""

    def __init__(self, detector: Judge, settings: ServiceSettings) -> None:
        self._detector, self._settings = detector, settings
        self._workers = ThreadPoolExecutor(settings.workers, "padlab-check")
        # Limits are checked on separate threads, so that a refusal never waits behind the queue.
        self._header_readers = ThreadPoolExecutor(2, "padlab-limits")
        self.admitted = 0

    @contextmanager
    def reserve_place(self) -> Iterator[None]:
        """Reserve a place in the queue, or refuse the request if the queue is full.

        The place is taken before the upload is read, which bounds the memory that uploads hold.
        """
        if self.admitted >= self._settings.workers + self._settings.queue:
            raise HTTPException(503, "The queue is full. Try again shortly.", {"Retry-After": "1"})
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1

    async def check(
        self, files: Sequence[bytes], group: str | None, box: Box | None, *, every_frame: bool
    ) -> Result:
        """Judge one image, one video, or the stills of a burst."""
        try:
            await self._within_limits(files, self._settings)
        except CaptureError as error:
            return Result.declined(error, self._detector.threshold_for(group))
        return await self.run(lambda: self._judge(files, group, box, every_frame))

    async def refuse_unfit_frame(self, frame: bytes, limits: ServiceSettings) -> None:
        """Refuse a session's frame if it is a video or too large. An unreadable one may pass."""
        if await _run_on(self._header_readers, lambda: is_video(frame)):
            raise HTTPException(415, "A session's frame must be one picture, and not a video.")
        with suppress(CaptureError):
            await self._within_limits([frame], limits)

    async def preview(self, files: Sequence[bytes], result: Result) -> Preview | None:
        return await self.run(lambda: preview_of(files, result))

    async def run(self, work: Callable[[], T]) -> T:
        """Wait for a free worker, and do the work there."""
        return await _run_on(self._workers, work)

    def close(self) -> None:
        self._workers.shutdown(cancel_futures=True)
        self._header_readers.shutdown(cancel_futures=True)

    async def _within_limits(self, files: Sequence[bytes], limits: ServiceSettings) -> None:
        try:
            await _run_on(self._header_readers, lambda: _check_limits(files, limits))
        except OversizeError as error:
            raise HTTPException(413, str(error)) from None

    def _judge(
        self, files: Sequence[bytes], group: str | None, box: Box | None, every_frame: bool
    ) -> Result:
        frames, limits = self._settings.frames, self._settings.video_limits
        if is_video(files[0]):
            return self._detector.check_video(
                files[0],
                group=group,
                box=box,
                frames=frames,
                every_frame=every_frame,
                limits=limits,
            )
        capture = files if len(files) > 1 else files[0]
        return self._detector.check(capture, group=group, box=box, frames=frames)


def _check_limits(files: Sequence[bytes], limits: ServiceSettings) -> None:
    """Refuse a capture that is too large. Only headers are read, so this costs very little."""
    if is_video(files[0]):
        read_timeline(files[0], limits.video_limits)
        return
    sizes = []
    for file in files:
        try:
            sizes.append(image_header(file)[:2])
        except CaptureError as error:
            # In a burst, an unreadable still is one frame with no decision, as in the library.
            if len(files) == 1 or isinstance(error, OversizeError):
                raise
    pixels = sum(width * height for width, height in sizes)
    if pixels > limits.max_pixels:
        found = "×".join(map(str, sizes[0])) if len(sizes) == 1 else "the burst as a whole"
        raise OversizeError(
            f"image too large: {found} has {pixels / 1e6:.3g} megapixels, which exceeds the "
            f"limit of {limits.max_megapixels:g} megapixels for a request"
        )


async def _run_on(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    """Do the work on one of the threads. Any library's lack of memory raises MemoryError."""
    return await asyncio.get_running_loop().run_in_executor(threads, _noticing_no_memory, work)


def _noticing_no_memory(work: Callable[[], T]) -> T:
    try:
        return work()
    except Exception as error:
        cause = error.__cause__ or error
        if not (isinstance(cause, MemoryError) or _NO_MEMORY.search(str(cause))):
            raise
        del cause
    # The first error is dropped, since its traceback would keep the decoded pictures in memory.
    raise MemoryError
