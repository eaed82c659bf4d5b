"""Who may use the service."""

import secrets
from collections.abc import Awaitable, Callable, Collection
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from padlab.server.settings import is_loopback

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def access_rule(token: str | None, origins: Collection[str]) -> Callable[..., Awaitable[None]]:
    async def has_token(bearer: Bearer) -> None:
        given = bearer.credentials if bearer else ""
        if not (token and secrets.compare_digest(given.encode(), token.encode())):
            raise HTTPException(
                401,
                "Send the service's token in the header 'Authorization: Bearer TOKEN'.",
                {"WWW-Authenticate": "Bearer"},
            )

    async def is_local(request: Request) -> None:
        """Refuse requests from other sites and through proxies, which can both reach loopback."""
        others = [own for own in request.headers.getlist("origin") if own not in origins]
        addresses = [f"//{request.headers.get('host', '')}", *others]
        if not all(map(_names_loopback, addresses)):
            raise HTTPException(
                403,
                "Without a token, this service answers only requests that are addressed to "
                "localhost and do not come from another site. To allow others, start it with "
                "PADLAB_TOKEN set.",
            )

    return has_token if token else is_local


def _names_loopback(address: str) -> bool:
    try:
        return is_loopback(urlsplit(address).hostname or "")
    except ValueError:
        return False
