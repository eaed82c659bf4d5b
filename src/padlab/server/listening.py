"""Opening the service's socket, and running the HTTP server on it."""

import socket
from typing import cast

import uvicorn
from fastapi import FastAPI

from padlab.server.settings import ServiceSettings
from padlab.support.errors import PadlabError


def listen(settings: ServiceSettings) -> socket.socket:
    # The system could resolve localhost to any address, so the name is not looked up.
    host = "127.0.0.1" if settings.host.lower() == "localhost" else settings.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, settings.port), family=family)
    except OSError as error:
        raise PadlabError(
            f"Cannot listen on port {settings.port} of {host}: {error.strerror}. Choose another "
            "--port or --host.",
            "cannot_listen",
        ) from None
    # Otherwise an answer's body waits 40 ms for the client to acknowledge its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(app: FastAPI) -> uvicorn.Server:
    """Return a server that logs only problems.

    An access log would record who was checked, when, and their group.
    """
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", server_header=False, proxy_headers=False
    )
    return _Server(config)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The application hears of a shutdown only after its last request has ended.
        cast(FastAPI, self.config.app).state.uploads.stop()
        await super().shutdown(sockets)
