"""How a request is refused: with a status, a sentence and, where a client needs one, a code."""

import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from padlab.server.metrics import Metrics
from padlab.server.schemas import Refusal
from padlab.support.errors import listing
from padlab.support.progress import log
from padlab.support.validation import first_fault


class RefusalError(HTTPException):
    """A refusal with a code, so that a client can tell it from others with the same status."""

    def __init__(self, status: int, code: str, detail: str, retry_after: float = 0) -> None:
        headers = {"Retry-After": str(math.ceil(retry_after))} if retry_after else None
        super().__init__(status, detail, headers)
        self.code = code


def documented(causes: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """Describe a route's refusals for the OpenAPI reference."""
    return {status: {"model": Refusal, "description": cause} for status, cause in causes.items()}


def only_options(*names: str) -> Callable[[Request], Awaitable[None]]:
    """Return a dependency that refuses any other option in the address."""

    async def refuse_others(request: Request) -> None:
        if unknown := sorted(set(request.query_params) - set(names)):
            known = f"The options are {listing(names)}." if names else "This route has none."
            raise HTTPException(422, f"There is no option '{unknown[0][:40]}'. {known}")

    return refuse_others


def answer_refusals(app: FastAPI, metrics: Metrics) -> None:
    """Add handlers that count every refused request, and answer with a plain `detail` string."""

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        metrics.refused(error.status_code)
        code = {"code": error.code} if isinstance(error, RefusalError) else {}
        return JSONResponse({"detail": error.detail} | code, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def refuse_parameter(_: Request, error: RequestValidationError) -> Response:
        metrics.refused(422)
        return JSONResponse({"detail": f"{first_fault(error.errors())}."}, 422)

    @app.exception_handler(MemoryError)
    async def refuse_for_memory(_: Request, __: MemoryError) -> Response:
        log.warning("The service ran out of memory. Lower --workers or --max-megapixels.")
        metrics.refused(503)
        detail = "The service ran out of memory. Try again shortly."
        return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})

    @app.exception_handler(ClientDisconnect)
    async def ignore_disconnect(_: Request, __: ClientDisconnect) -> Response:
        return Response(status_code=400)
