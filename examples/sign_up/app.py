"""A sign-up that only a live person can finish. It needs padlab's `serve` extra.

    python examples/sign_up/app.py

That starts `padlab serve` and this back end. The browser sends its frames straight to the service,
with a token that is good for nothing else. Only the back end can read the verdict.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import time
import urllib.request
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated
from urllib.error import HTTPError

import uvicorn
from fastapi import Body, FastAPI, HTTPException
from fastapi.responses import HTMLResponse

PAGE = Path(__file__).with_name("index.html")
TURNS = 3
"""The back end chooses this, never the browser. Give 0 to a person who cannot turn their head."""


def is_the_right_person(user: str, frontal: bytes, turned: list[bytes]) -> bool:
    """PUT YOUR FACE MATCHER HERE. Until you do, any live person can sign up under any name.

    padlab says that a person was live, and not who they were. Match the JPEG `frontal` against the
    user's identity document, and each JPEG of `turned` against `frontal`, to confirm that one
    person did it all. Never match a picture that the browser sends separately.
    """
    return True


class Padlab:
    """A client of `padlab serve`. Its token must never reach a browser."""

    def __init__(self, address: str, token: str) -> None:
        self.address, self._token = address, token
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, method: str, route: str, body: object = None) -> bytes:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.address + route, content, headers, method=method)
        try:
            with self._opener.open(request, timeout=30) as response:
                return bytes(response.read())
        except HTTPError as error:
            error.close()
            raise HTTPException(error.code if error.code in (404, 422, 429) else 503) from error
        except OSError as error:
            raise HTTPException(503) from error


def add_routes(app: FastAPI, padlab: Padlab) -> None:
    accounts: dict[str, bytes] = {}  # Your database goes here.

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        return PAGE.read_text(encoding="utf-8").replace("{{service}}", padlab.address)

    @app.post("/start")
    def start(email: Annotated[str, Body(embed=True)]) -> dict[str, str]:
        # Attempts are counted by `user`. So a real site first confirms that the address is the
        # visitor's own, or an attacker could get more attempts by typing another one.
        request = {"user": email.strip().lower(), "turns": TURNS}
        session = json.loads(padlab.call("POST", "/v1/sessions", request))
        return {"id": session["id"], "token": session["token"]}

    @app.post("/finish")
    def finish(id: Annotated[str, Body(embed=True, pattern=r"^[\w-]+$")]) -> dict[str, str]:
        route = f"/v1/sessions/{id}"
        result = json.loads(padlab.call("GET", route))
        is_live = result["decision"] == "bona_fide"
        queries = ["", *(f"?turn={turn}" for turn in range(1, result["turns"] + 1))]
        pictures = [padlab.call("GET", f"{route}/picture{own}") for own in queries if is_live]
        padlab.call("DELETE", route)  # Only one call can delete a session, so it is used once.

        # The account is the one that the session was opened for, whatever the browser says now.
        user = result["user"]
        if not (is_live and is_the_right_person(user, pictures[0], pictures[1:])):
            # The visitor is told no score and no cause, since those would guide an attacker.
            raise HTTPException(403)
        if user in accounts:
            raise HTTPException(409)
        accounts[user] = pictures[0]
        return {"user": user}


def wait_for(padlab: Padlab, service: subprocess.Popen[bytes]) -> None:
    """Wait until the detector has loaded. The first start downloads it."""
    while service.poll() is None:
        try:
            padlab.call("GET", "/v1/detector")
            return
        except HTTPException:
            time.sleep(0.5)
    sys.exit("padlab serve could not start. Its own message is above.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8080, help="the port of the sign-up page")
    parser.add_argument("--service-port", type=int, default=8081, help="the port of padlab serve")
    options = parser.parse_args()
    token = secrets.token_urlsafe(32)
    padlab = Padlab(f"http://127.0.0.1:{options.service_port}", token)
    command = [sys.executable, "-m", "padlab", "serve", "--port", str(options.service_port)]
    for host in ("127.0.0.1", "localhost"):
        command += ["--allow-origin", f"http://{host}:{options.port}"]

    # In production, the service runs by itself, and the back end is given its address and token.
    service = subprocess.Popen(command, env=os.environ | {"PADLAB_TOKEN": token})

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.terminate()

    try:
        wait_for(padlab, service)
        app = FastAPI(lifespan=lifespan, openapi_url=None)
        add_routes(app, padlab)
        print(f"Sign up at http://127.0.0.1:{options.port}/", flush=True)
        uvicorn.run(app, port=options.port, log_level="warning")
    finally:
        service.terminate()


if __name__ == "__main__":
    main()
