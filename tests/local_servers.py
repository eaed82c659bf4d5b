"""Starting nginx and Redis on loopback, for as long as a test needs them."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

_STOCK_TYPES = Path("/etc/nginx/mime.types")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("the condition never came true")


def _is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: process.poll() is not None or _is_listening(port))
            assert process.poll() is None
            yield process
        finally:
            process.kill()


def redis_server(folder, port, *options):
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", folder]
    return running([*command, "--save", "", *options], port)


@contextmanager
def nginx(folder, locations):
    """Gives the address of an nginx whose only server has these `location` blocks.

    Its types and compression are those of Debian's own nginx.conf.
    """
    if not _STOCK_TYPES.exists():
        pytest.skip("nginx is not installed")
    stock = f"include {_STOCK_TYPES}; default_type application/octet-stream; gzip on;"
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
        f"http {{ access_log off; {stock} {temporary}"
        f"server {{ listen 127.0.0.1:{port}; {locations} }} }}"
    )
    with running(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"], port):
        yield f"http://127.0.0.1:{port}"
