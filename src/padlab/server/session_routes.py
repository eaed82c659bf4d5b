"""The routes for liveness sessions: one for the person's device, and the rest for the back end."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from padlab.server.access import Bearer
from padlab.server.checker import Checker
from padlab.server.refusals import RefusalError, documented, only_options
from padlab.server.session_schemas import Instruction, OpenedSession, SessionReport, SessionRequest
from padlab.server.sessions import Sessions
from padlab.server.settings import ServiceSettings
from padlab.server.uploads import Uploads

_NO_STORE = {"Cache-Control": "no-store"}
_NO_OPTIONS = [Depends(only_options())]
_JPEG = {"image/jpeg": {"schema": {"type": "string", "format": "binary"}}}
_REQUEST = {"application/json": {"schema": SessionRequest.model_json_schema()}}
_GONE = {404: "There is no such session, or it has been dropped."}


def back_end_routes(sessions: Sessions, uploads: Uploads) -> APIRouter:
    router = APIRouter(prefix="/v1/sessions")

    @router.post(
        "",
        status_code=201,
        dependencies=_NO_OPTIONS,
        openapi_extra={"requestBody": {"required": True, "content": _REQUEST}},
        responses=documented(
            {
                422: "The body is wrong, or the detector cannot run a session.",
                429: "The user has no attempts left, or too many open sessions.",
                503: "The store is full or down.",
            }
        ),
    )
    async def open_session(request: Request) -> OpenedSession:
        """Open a session for a user. Pass its `id` and `token` to the person's device."""
        # FastAPI would read a body of any size, and do so before it checks the token.
        try:
            body = SessionRequest.model_validate_json(await uploads.read_json(request))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        return await sessions.open(body)

    @router.get("/{id}", dependencies=_NO_OPTIONS, responses=documented(_GONE))
    async def read_session(id: str, response: Response) -> SessionReport:
        """Give a session's state and result. Reading an acceptance gives the attempt back."""
        response.headers.update(_NO_STORE)
        report, _ = await sessions.read(id)
        return report

    @router.get(
        "/{id}/picture",
        response_class=Response,
        dependencies=[Depends(only_options("turn"))],
        responses={200: {"content": _JPEG}} | documented({404: "There is no such picture."}),
    )
    async def read_picture(
        id: str,
        turn: Annotated[int | None, Query(ge=1, description="A turn's number, from 1.")] = None,
    ) -> Response:
        """Give an accepted session's frontal picture, or the picture of one of its turns."""
        report, pictures = await sessions.read(id)
        if not pictures:
            raise RefusalError(404, "no_picture", "Only an accepted session has pictures.")
        if (turn or 0) >= len(pictures):
            raise RefusalError(404, "no_picture", f"The session had {report.turns} turns.")
        return Response(pictures[turn or 0], headers=_NO_STORE, media_type="image/jpeg")

    @router.delete("/{id}", status_code=204, dependencies=_NO_OPTIONS, responses=documented(_GONE))
    async def delete_session(id: str) -> None:
        """Drop a session with its result and pictures. Only the count of attempts is kept."""
        await sessions.delete(id)

    return router


def device_routes(
    sessions: Sessions, settings: ServiceSettings, uploads: Uploads, checker: Checker
) -> APIRouter:
    router, limits = APIRouter(prefix="/v1/sessions"), settings.for_frames

    @router.post(
        "/{id}/frames",
        dependencies=_NO_OPTIONS,
        openapi_extra={"requestBody": {"required": True, "content": _JPEG}},
        responses=documented(
            _GONE
            | {
                401: "The session's token is missing or wrong.",
                409: "The session is done.",
                410: "The session has expired.",
                413: "The frame exceeds a limit on bytes or pixels.",
                429: "The user has no attempts left, or another frame is being judged.",
                503: "The service is busy or the store is down. Send a new frame shortly.",
            }
        ),
    )
    async def send_frame(id: str, request: Request, bearer: Bearer) -> Instruction:
        """Send one picture from the camera, not mirrored, with the session's own token."""
        async with sessions.one_frame_at_a_time(id, bearer.credentials if bearer else ""):
            uploads.refuse_stated_size(request, limits)
            with checker.reserve_place():
                files = await uploads.read(request, limits)
                if len(files) > 1:
                    raise HTTPException(400, "Send one frame in each request.")
                await checker.refuse_unfit_frame(files[0], limits)
                return await sessions.observe(id, files[0])

    return router
