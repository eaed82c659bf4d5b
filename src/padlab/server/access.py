"""Who may use the service."""

import re
import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from padlab.server.settings import is_loopback

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]

SESSION_TOKEN_PREFIX = "padlab-session-"

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_PROXY_HEADER = re.compile(r"forward|proxy|^via$|^cdn-loop$|^x-(original|envoy)-|(client|-)ip$")
"""Matches the names of the headers that proxies add, such as X-Forwarded-For and X-Real-IP."""


def access_rule(token: str | None, origins: Collection[str]) -> Callable[..., Awaitable[None]]:
    async def has_token(bearer: Bearer) -> None:
        given = bearer.credentials if bearer else ""
        if not (token and secrets.compare_digest(given.encode(), token.encode())):
            raise wrong_token("the service's")

    async def is_local(request: Request, bearer: Bearer) -> None:
        if bearer and bearer.credentials.startswith(SESSION_TOKEN_PREFIX):
            raise HTTPException(401, "A session's token can only send frames.", _CHALLENGE)
        if sign := _sign_of_outsider(request, origins):
            raise HTTPException(
                403,
                "Without a token, this service answers only requests that come straight from its "
                f"own machine, and this one {sign}. To allow others, start it with PADLAB_TOKEN "
                "set.",
            )

    return has_token if token else is_local


def wrong_token(whose: str) -> HTTPException:
    detail = f"Send {whose} token in the header 'Authorization: Bearer TOKEN'."
    return HTTPException(401, detail, _CHALLENGE)


def _sign_of_outsider(request: Request, origins: Collection[str]) -> str | None:
    """Say what shows that a request came from another site or through a proxy, if anything does.

    Both can reach loopback. A proxy that speaks HTTP/1.1, names localhost as the host and adds no
    header leaves no sign, and nor does a tunnel. Only a token keeps those out.
    """
    if not _names_loopback(f"//{request.headers.get('host', '')}"):
        return "is not addressed to localhost"
    if not all(own in origins or _names_loopback(own) for own in request.headers.getlist("origin")):
        return "comes from another site"
    if header := next(filter(_PROXY_HEADER.search, request.headers), None):
        return f"has the header '{header[:40]}', which a proxy adds"
    if request.scope["http_version"] == "1.0":
        return "uses HTTP/1.0, as nginx does when it passes a request on"
    return None


def _names_loopback(address: str) -> bool:
    try:
        return is_loopback(urlsplit(address).hostname or "")
    except ValueError:
        return False
