"""A stock Firefox with a fake camera, cut off from every host but loopback.

Playwright drives only its own build of Firefox, so this speaks Firefox's protocol Marionette.
"""

import json
import shutil
import socket
from base64 import b64decode
from contextlib import contextmanager
from itertools import takewhile

from local_servers import free_port, running

_PREFERENCES = {
    "media.navigator.permission.disabled": True,
    "media.navigator.streams.fake": True,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}


class FirefoxPage:
    """The few methods of Playwright's `Page` that the tests of both browsers use."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self._command("NewSession")

    def goto(self, address):
        self._command("Navigate", url=address)

    def evaluate(self, expression, argument=None):
        script = f"const own = ({expression}); return own?.call ? own(...arguments) : own"
        return self._command("ExecuteScript", script=script, args=[argument])["value"]

    def screenshot(self):
        return b64decode(self._command("TakeScreenshot", full=False)["value"])

    def _command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        digits = takewhile(bytes.isdigit, iter(lambda: self._stream.read(1), b""))
        return json.loads(self._stream.read(int(b"".join(digits))))


@contextmanager
def firefox_page(profile, preferences=None):
    port = free_port()
    chosen = _PREFERENCES | (preferences or {}) | {"marionette.port": port}
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in chosen.items()]
    (profile / "user.js").write_text("\n".join(lines))
    program = "firefox-esr" if shutil.which("firefox-esr") else "firefox"
    with (
        running([program, "--headless", "--marionette", "--no-remote", "--profile", profile], port),
        socket.create_connection(("127.0.0.1", port), timeout=120) as connection,
        connection.makefile("rwb") as stream,
    ):
        yield FirefoxPage(stream)
