import threading
from functools import partial

import httpx
import pytest
from local_servers import free_port, redis_server
from puppet import puppet_detector
from visits import TOKEN, Clock
from warmth import write_warmth

from padlab import Detector
from padlab.server.app import create_app
from padlab.server.listening import address_of, http_server, listen
from padlab.server.redis_store import RedisStore
from padlab.server.settings import ServiceSettings
from padlab.server.store import MemoryStore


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


@pytest.fixture
def redis_address(tmp_path):
    """The address of an empty Redis server of this test's own."""
    with redis_server(tmp_path, port := free_port()):
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture(params=["memory", "redis"])
def store(request):
    """The value of --store, for each kind of store."""
    return request.getfixturevalue("redis_address") if request.param == "redis" else None


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for kind in (MemoryStore, RedisStore):
        monkeypatch.setattr(kind, "now", clock.now)
    return clock


@pytest.fixture
def puppet(tmp_path):
    return puppet_detector(tmp_path / "puppet")


@pytest.fixture
def serve(start, puppet, store):
    """Starts a service that has a token and the puppet's detector, with each kind of store."""
    return partial(start, puppet, token=TOKEN, store=store)
