"""Reading captures from a request. They are kept in memory, and never written to disk."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from padlab.runtime.imaging.video import is_video
from padlab.server.settings import MOST_STILLS, ServiceSettings

_HOW = (
    "Send one image or video, as the whole body or as the file of a multipart form, or a burst "
    f"of up to {MOST_STILLS} images as the files of one form."
)
_SECONDS_WHEN_STOPPING = 2
_JSON_BYTES, _JSON_SECONDS = 10_000, 10
_ENCODED = re.compile(rb'(\xef\xbb\xbf)?\s*([{\["]|data:|/9j/|iVBOR|\w+=)')
"""The start of JSON, a data URL, a JPEG or PNG in Base64, or a URL-encoded form.

The content is tested because the stated Content-Type is often wrong.
"""
_CLOSE = {"Connection": "close"}


class Uploads:
    """A reader of uploads, within the size and time limits. Only the event loop may use it."""

    def __init__(self) -> None:
        self._deadlines: set[asyncio.Timeout] = set()
        self._stopping = False

    def refuse_stated_size(self, request: Request, limits: ServiceSettings) -> None:
        _refuse_size(int(request.headers.get("content-length", 0)), limits.max_bytes)

    async def read_json(self, request: Request) -> bytes:
        """Return a small body, whatever its stated Content-Type."""
        async with self._in_time(_JSON_SECONDS):
            return b"".join([chunk async for chunk in _bounded(request, _JSON_BYTES)])

    async def read(self, request: Request, limits: ServiceSettings) -> list[bytes]:
        """Return the uploaded files: one image, one video, or the stills of a burst."""
        kind = request.headers.get("content-type", "").lower()
        chunks = _bounded(request, limits.max_bytes)
        async with self._in_time(limits.upload_seconds):
            if kind.startswith("multipart/form-data"):
                files = await _files_of_form(request, chunks)
            else:
                files = [b"".join([chunk async for chunk in chunks])]
        if not any(files):
            raise HTTPException(400, f"The upload is empty. {_HOW}")
        if any(map(_ENCODED.match, files)):
            raise HTTPException(
                415, f"The upload is JSON or Base64, and not a file's own bytes. {_HOW}"
            )
        if len(files) > 1 and any(map(is_video, files)):
            raise HTTPException(400, f"A burst of several files must not include a video. {_HOW}")
        return files

    def stop(self) -> None:
        """Shorten the deadline of every upload, since the service cannot exit until they end."""
        self._stopping = True
        soon = asyncio.get_running_loop().time() + _SECONDS_WHEN_STOPPING
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(min(deadline.when() or soon, soon))

    @asynccontextmanager
    async def _in_time(self, seconds: float) -> AsyncIterator[None]:
        """Limit how long an upload may take, since a stalled one holds a place in the queue."""
        seconds = _SECONDS_WHEN_STOPPING if self._stopping else seconds
        deadline = asyncio.timeout(seconds)
        self._deadlines.add(deadline)
        try:
            async with deadline:
                yield
        except TimeoutError:
            if self._stopping:
                raise HTTPException(503, "The service is stopping.", _CLOSE) from None
            detail = f"The upload took more than {seconds:g} seconds."
            raise HTTPException(408, detail, _CLOSE) from None
        finally:
            self._deadlines.remove(deadline)


async def _bounded(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        _refuse_size(size, most)
        yield chunk


def _refuse_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(413, f"upload too large: the limit is {most / 1e6:g} MB")


async def _files_of_form(request: Request, chunks: AsyncGenerator[bytes, None]) -> list[bytes]:
    parser = MultiPartParser(request.headers, chunks, max_files=MOST_STILLS, max_fields=8)
    # 0 means no limit. By default, files over 1 MB would be written to disk.
    parser.spool_max_size = 0
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise HTTPException(400, f"{error.message} {_HOW}") from None
    try:
        if fields := [name for name, part in form.multi_items() if isinstance(part, str)]:
            raise HTTPException(
                400,
                f"The form's field '{fields[0][:40]}' is not a file, and the form may hold only "
                "files. Put options in the URL, as in ?box=X,Y,WIDTH,HEIGHT or ?group=NAME. "
                f"{_HOW}",
            )
        parts = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        return [await part.read() for part in parts]
    finally:
        await form.close()
