"""The service's routes."""

import copy
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from padlab.runtime.imaging.boxes import Box, given_box
from padlab.runtime.spec import FIXED, Threshold
from padlab.scoring.detector import Detector
from padlab.server.access import access_rule
from padlab.server.checker import Checker
from padlab.server.metrics import Metrics
from padlab.server.pages import add_pages
from padlab.server.redis_store import RedisStore
from padlab.server.refusals import RefusalError, answer_refusals, documented, only_options
from padlab.server.schemas import Description, Verdict
from padlab.server.session_routes import back_end_routes, device_routes
from padlab.server.sessions import Sessions
from padlab.server.settings import ServiceSettings
from padlab.server.store import MemoryStore, Store
from padlab.server.uploads import Uploads
from padlab.support.errors import PadlabError, listing
from padlab.support.progress import log
from padlab.support.version import padlab_version

# FastAPI hands requests to any OpenTelemetry exporter that the environment sets up.
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)

_OPTIONS = ("group", "box", "per_frame", "preview", "device")
_FILE = {"type": "string", "format": "binary"}
_FIELD = _FILE | {"description": "Repeat this field for each still of a burst."}
_FORM = {"type": "object", "properties": {"file": _FIELD}, "required": ["file"]}
_UPLOAD = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": _FORM},
        "application/octet-stream": {"schema": _FILE},
    },
}
_REFUSALS = documented(
    {
        400: "The upload is empty, or has too many stills, a video in a burst, or a text field.",
        401: "The token is missing or wrong.",
        403: "The service has no token, and the request is not local.",
        408: "The upload stalled.",
        413: "The capture exceeds a limit on bytes, pixels or seconds.",
        415: "The body is text, such as JSON or Base64, and not the capture's own bytes.",
        422: "A parameter is wrong, or the detector needs a group.",
        503: "The queue is full, memory ran out, or the service is stopping.",
    }
)


def create_app(detector: Detector, settings: ServiceSettings) -> FastAPI:
    detector = _with_threshold(detector, settings.threshold)
    store: Store = MemoryStore() if settings.store is None else RedisStore(settings.store)
    checker, uploads = Checker(detector, settings), Uploads()
    metrics = Metrics(detector, lambda: checker.admitted)
    sessions = Sessions(detector, settings, store, checker, metrics)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        checker.close()
        await store.close()

    app = FastAPIOffline(
        title="padlab",
        version=padlab_version(),
        description="Presentation attack detection. No capture is logged. A session's pictures "
        "are kept for a few minutes, and no other capture is stored.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=_NO_TELEMETRY,
        lifespan=lifespan,
    )
    app.state.uploads = uploads
    guard = [Depends(access_rule(settings.token, settings.allowed_origins))]
    app.include_router(
        _guarded_routes(detector, settings, uploads, checker, metrics), dependencies=guard
    )
    app.include_router(back_end_routes(sessions, uploads), dependencies=guard)
    app.include_router(device_routes(sessions, settings, uploads, checker))
    add_pages(app)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    answer_refusals(app, metrics)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Report that the detector is loaded. This answers even while the queue is full."""
        return {"status": "ok"}

    return app


def _guarded_routes(
    detector: Detector,
    settings: ServiceSettings,
    uploads: Uploads,
    checker: Checker,
    metrics: Metrics,
) -> APIRouter:
    router = APIRouter()
    spec = detector.spec

    @router.post(
        "/v1/check",
        dependencies=[Depends(only_options(*_OPTIONS))],
        responses=_REFUSALS,
        openapi_extra={"requestBody": _UPLOAD},
    )
    async def check(
        request: Request,
        group: Annotated[
            str | None, Query(description="The person's group, if the detector needs one.")
        ] = None,
        box: Annotated[
            str | None,
            Query(description="X,Y,WIDTH,HEIGHT in pixels, used instead of the finder."),
        ] = None,
        per_frame: Annotated[bool, Query(description="Judge and list all sampled frames.")] = False,
        preview: Annotated[bool, Query(description="Also return the judged picture.")] = False,
        device: Annotated[
            str | None, Query(description="The kind of camera, used as a label in /metrics.")
        ] = None,
    ) -> Verdict:
        """Judge one image, a short video, or a burst of stills as one clip.

        A capture that cannot be judged gets `no_decision`, with a code and a reason.
        """
        group, given = _known_group(detector, group), _parsed_box(detector, box)
        uploads.refuse_stated_size(request, settings)
        with checker.reserve_place():
            files = await uploads.read(request, settings)
            started = time.perf_counter()
            result = await checker.check(files, group, given, every_frame=per_frame)
            metrics.decided(result, time.perf_counter() - started, device)
            picture = await checker.preview(files, result) if preview else None
        return Verdict.of(result, detector.sha256, per_frame=per_frame, preview=picture)

    @router.get("/v1/detector")
    async def describe() -> Description:
        """Describe the detector and the service's limits."""
        return Description(
            detector=detector.sha256,
            model=spec.model,
            modality=spec.modality,
            threshold=spec.threshold.value,
            synthetic=spec.synthetic,
            taught=spec.taught,
            notice=spec.notice,
            caution=spec.caution,
            checks=list(spec.checks),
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


def _with_threshold(detector: Detector, value: float | None) -> Detector:
    if value is None:
        return detector
    own = detector.spec.threshold
    if own.by_group:
        raise PadlabError(
            "This detector has a threshold for each group, which one --threshold cannot replace. "
            "Leave it out.",
            "unsupported",
        )
    if value < own.value:
        log.warning(
            f"--threshold is below the detector's own {own.value:.4g}, so more attacks get in."
        )
    threshold = Threshold(value=value, operating_point=FIXED, chosen_on="the command line")
    changed = copy.copy(detector)
    changed.spec = detector.spec.model_copy(update={"threshold": threshold})
    return changed


def _known_group(detector: Detector, typed: str | None) -> str | None:
    groups = detector.spec.groups
    if groups is None:
        return None
    try:
        return detector.known_group(typed)
    except PadlabError:
        raise RefusalError(
            422,
            "unknown_group",
            f"This detector's settings depend on the person's {groups.column}. Add ?group= to the "
            f"URL, with one of {listing(groups.values)}.",
        ) from None


def _parsed_box(detector: Detector, typed: str | None) -> Box | None:
    if typed is None:
        return None
    if detector.locator.finder is None:
        raise HTTPException(422, "box: this detector judges whole images. Leave the box out.")
    try:
        return given_box([float(number) for number in typed.strip("()[] ").split(",")])
    except ValueError:
        raise HTTPException(422, "box: give X,Y,WIDTH,HEIGHT, as numbers in pixels.") from None
    except PadlabError as error:
        raise HTTPException(422, f"box: {error}") from None
