"""The service's own page, and the files of the browser component."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC = Path(__file__).with_name("static")
_PACKAGED = Path(__file__).with_name("web")
_COMPONENT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "web"
"""A wheel holds a copy of the browser component. In a checkout, it is in the top-level web/."""
_PAGE_POLICY = "default-src 'self'; img-src data: blob:; frame-ancestors 'none'"
_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}
"""Python takes these from the system, and Windows may say text/plain, which browsers refuse."""


class _CurrentFiles(StaticFiles):
    """Files that a browser asks about on each visit, so that it never mixes two releases."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_pages(app: FastAPI) -> None:
    for suffix, kind in _TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/static", _CurrentFiles(directory=_STATIC))
    app.mount("/web", _CurrentFiles(directory=_COMPONENT))

    @app.get("/", include_in_schema=False)
    async def camera_page() -> FileResponse:
        headers = {"Content-Security-Policy": _PAGE_POLICY, "Cache-Control": "no-cache"}
        return FileResponse(_STATIC / "camera.html", headers=headers)
