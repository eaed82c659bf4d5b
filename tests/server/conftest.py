import threading

import httpx
import pytest
from warmth import write_warmth

from padlab import Detector
from padlab.server.app import create_app
from padlab.server.listening import address_of, http_server, listen
from padlab.server.settings import ServiceSettings


@pytest.fixture
def detector(tmp_path):
    return Detector.load(write_warmth(tmp_path / "detector"))


@pytest.fixture
def start(detector):
    """Starts a real server on loopback, and gives a client of it."""
    running = []

    def started(served=detector, **options):
        settings = ServiceSettings(**{"port": 0, **options})
        listener = listen(settings)
        server = http_server(create_app(served, settings))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        client = httpx.Client(base_url=address_of(listener), trust_env=False, timeout=60)
        client.server, client.thread = server, thread
        running.append((client, server, thread))
        client.get("/healthz").raise_for_status()
        return client

    yield started
    for client, server, thread in running:
        client.close()
        server.should_exit = True
        thread.join()
