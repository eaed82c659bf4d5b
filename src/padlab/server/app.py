"""The service's routes."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

import padlab
from padlab.detector.detector import Detector
from padlab.errors import PadlabError, listing
from padlab.server.access import access_rule
from padlab.server.checker import Checker
from padlab.server.metrics import Metrics
from padlab.server.schemas import Description, Refusal, Verdict
from padlab.server.settings import ServiceSettings
from padlab.server.uploads import read_upload, refuse_stated_size

_STATIC = Path(__file__).with_name("static")
_PAGE_POLICY = "default-src 'self'; img-src blob: data:; media-src blob:; frame-ancestors 'none'"
# FastAPI hands requests to any OpenTelemetry exporter that the environment sets up.
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
_UPLOAD = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": _FORM},
        "application/octet-stream": {"schema": _FILE},
    },
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The request holds no capture, or more than one.",
        401: "The token is missing or wrong.",
        403: "The service has no token, and the request is not local.",
        408: "The upload stalled.",
        413: "The capture is past a limit on bytes, pixels or seconds.",
        422: "A parameter is wrong, or the detector needs a group.",
        503: "The queue is full.",
    }.items()
}


def create_app(detector: Detector, settings: ServiceSettings) -> FastAPI:
    checker = Checker(detector, settings)
    metrics = Metrics(lambda: checker.admitted)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        checker.close()

    app = FastAPIOffline(
        title="padlab",
        version=padlab.__version__,
        description="Presentation attack detection. Captures are neither stored nor logged.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=_NO_TELEMETRY,
        lifespan=lifespan,
    )
    app.include_router(
        _guarded_routes(detector, settings, checker, metrics),
        dependencies=[Depends(access_rule(settings.token))],
    )
    app.mount("/static", StaticFiles(directory=_STATIC))
    _answer_refusals(app, metrics)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers once the detector is loaded, even while the queue is full."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def camera_page() -> FileResponse:
        headers = {"Content-Security-Policy": _PAGE_POLICY}
        return FileResponse(_STATIC / "camera.html", headers=headers)

    return app


def _guarded_routes(
    detector: Detector, settings: ServiceSettings, checker: Checker, metrics: Metrics
) -> APIRouter:
    router = APIRouter()
    spec = detector.spec

    @router.post("/v1/check", responses=_REFUSALS, openapi_extra={"requestBody": _UPLOAD})
    async def check(
        request: Request,
        group: Annotated[str | None, Query(description="If the detector needs one.")] = None,
        per_frame: Annotated[bool, Query(description="Also list a video's frames.")] = False,
    ) -> Verdict:
        """Judge one image or short video. An unreadable one gets `no_decision`, with the reason."""
        group = _known_group(detector, group)
        refuse_stated_size(request, settings)
        with checker.place():
            capture = await read_upload(request, settings)
            started = time.perf_counter()
            result = await checker.check(capture, group)
        metrics.decided(result, time.perf_counter() - started)
        return Verdict.of(result, per_frame=per_frame)

    @router.get("/v1/detector")
    async def describe() -> Description:
        """The detector, and the service's limits."""
        return Description(
            model=spec.model,
            modality=spec.modality,
            threshold=spec.threshold.value,
            synthetic=spec.synthetic,
            taught=spec.taught,
            notice=spec.notice,
            group_column=spec.groups.column if spec.groups else None,
            groups=list(spec.groups.values) if spec.groups else [],
            max_bytes=settings.max_bytes,
            max_pixels=settings.max_pixels,
            max_seconds=settings.video_limits.seconds,
        )

    @router.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _known_group(detector: Detector, typed: str | None) -> str | None:
    groups = detector.spec.groups
    if groups is None:
        return None
    try:
        return detector.known_group(typed)
    except PadlabError:
        raise HTTPException(
            422,
            f"This detector treats people by their {groups.column}. Add ?group= to the address, "
            f"with one of {listing(groups.values)}.",
        ) from None


def _answer_refusals(app: FastAPI, metrics: Metrics) -> None:
    """Every refusal is counted, and has one sentence as its `detail`."""

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> Response:
        metrics.refused(error.status_code)
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def refuse_parameter(_: Request, error: RequestValidationError) -> Response:
        metrics.refused(422)
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}."}, 422)

    @app.exception_handler(ClientDisconnect)
    async def let_go(_: Request, __: ClientDisconnect) -> Response:
        return Response(status_code=400)
