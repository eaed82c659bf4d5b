"""A plain web site with the browser component in one page, and no padlab service."""

import threading
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

WEB = Path(__file__).parents[1] / "web"
RUNTIMES = "/node_modules/onnxruntime-web/dist"
needs_runtime = pytest.mark.skipif(
    not (WEB / "node_modules").is_dir(), reason="npm install has not run"
)
PAGE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<script type="module" src="web/padlab-check.js"></script>
<padlab-check {}></padlab-check>
<script>
window.results = [];
window.problems = [];
window.causes = [];
window.check = document.querySelector("padlab-check");
addEventListener("result", (event) => results.push(event.detail));
addEventListener("problem", (event) => problems.push(event.detail.problem));
addEventListener("problem", (event) => causes.push(event.detail.cause.message));
</script>
"""


def write_site(folder, attributes):
    (folder / "index.html").write_text(PAGE.format(attributes))
    (folder / "web").symlink_to(WEB)
    (folder / "node_modules").symlink_to(WEB / "node_modules")


@contextmanager
def static_site(folder, attributes='model="detector.onnx"', *, isolated=False):
    """Serves the folder on loopback. `requests` lists each method and path.

    A function in `answers` is given the requests for its path, and answers them itself.
    """
    write_site(folder, attributes)

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = {".mjs": "application/octet-stream"}  # as nginx serves it

        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def send_head(self):
            if answer := server.answers.get(self.path):
                with suppress(ConnectionError):
                    answer(self)
                return None
            return super().send_head()

        def end_headers(self):
            if isolated:
                self.send_header("Cross-Origin-Opener-Policy", "same-origin")
                self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
            super().end_headers()

        def log_message(self, *_):
            server.requests.append((self.command, self.path))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.requests = f"http://127.0.0.1:{server.server_port}", []
        server.answers = {}
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()
