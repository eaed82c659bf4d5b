"""A plain web site with the browser component in one page, and no padlab service."""

import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WEB = Path(__file__).parents[1] / "web"
PAGE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<script type="module" src="web/padlab-check.js"></script>
<padlab-check {}></padlab-check>
<script>
window.results = [];
window.problems = [];
addEventListener("result", (event) => results.push(event.detail));
addEventListener("problem", (event) => problems.push(event.detail.problem));
</script>
"""


@contextmanager
def static_site(folder, attributes='model="detector.onnx"', *, isolated=False):
    """Serves the folder on loopback. `requests` lists each method and path."""
    (folder / "index.html").write_text(PAGE.format(attributes))
    (folder / "web").symlink_to(WEB)
    (folder / "node_modules").symlink_to(WEB / "node_modules")

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = {".mjs": "text/javascript", ".wasm": "application/wasm"}

        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def end_headers(self):
            if isolated:
                self.send_header("Cross-Origin-Opener-Policy", "same-origin")
                self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
            super().end_headers()

        def log_message(self, *_):
            server.requests.append((self.command, self.path))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()
