"""Test a detector that is behind an HTTP service with a rate limit.

    export SERVICE_URL=http://localhost:8000/v1/check SERVICE_TOKEN=...
    padlab score examples/http_service.py:check manifest.csv --out scores.csv

It speaks to `padlab serve`. For a vendor's service, change the request and what `check` returns.
"""

import json
import os
import time
import urllib.request
from pathlib import Path
from urllib.error import HTTPError

URL = os.environ.get("SERVICE_URL", "http://localhost:8000/v1/check")
TOKEN = os.environ.get("SERVICE_TOKEN")
REQUESTS_PER_SECOND = float(os.environ.get("SERVICE_RATE", "5"))
MOST_WAITS = 10

_next_request = 0.0


def check(path: Path) -> dict[str, object]:
    """What the service says about a capture is returned. Any other failure is raised.

    padlab retries an exception, and never counts it against the detector or in its favour.
    """
    answer = _post(path.read_bytes())
    return {key: answer[key] for key in ("score", "decision", "code", "reason")}


def _post(capture: bytes) -> dict[str, object]:
    global _next_request
    headers = {"Content-Type": "application/octet-stream"}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    for _ in range(MOST_WAITS):
        time.sleep(max(0.0, _next_request - time.monotonic()))
        _next_request = time.monotonic() + 1 / REQUESTS_PER_SECOND
        request = urllib.request.Request(URL, capture, headers)
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                answer: dict[str, object] = json.load(response)
                return answer
        except HTTPError as error:
            error.close()
            if error.code not in (429, 503):
                raise
            wait = error.headers.get("Retry-After", "")
            _next_request = time.monotonic() + (int(wait) if wait.isdigit() else 1)
    raise TimeoutError(f"The service was still busy after {MOST_WAITS} requests.")
