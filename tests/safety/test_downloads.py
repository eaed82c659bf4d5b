"""Each way that a download fails, against a server on this machine."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import raises

from padlab.runtime.imaging import faces
from padlab.support import hub
from padlab.support.files import bytes_digest

WEIGHTS = bytes_digest(b"weights")


@pytest.fixture
def address(tmp_path, monkeypatch):
    """Its answer is the status that a path starts with. /cut ends before the file does."""

    class Publisher(BaseHTTPRequestHandler):
        def do_GET(self):
            kind = self.path.split("/")[1]
            self.send_response_only(200 if kind == "cut" else int(kind))
            self.send_header("Content-Length", "7")
            self.end_headers()
            self.wfile.write(b"wei" if kind == "cut" else b"weights")

    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "assets")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (401, "login"),
        (403, "forbids"),
        (404, "no such file"),
        (429, "too many"),
        ("cut", "was cut"),
    ],
)
def test_each_failure_has_its_own_message_with_the_address(address, kind, said):
    with raises("download_failed", f"{address}/{kind}/net.onnx") as raised:
        hub.fetch_url({f"{address}/{kind}/net.onnx": WEIGHTS})
    assert said in str(raised.value)


def test_offline_mode_is_honoured(address, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with raises("download_failed", "HF_HUB_OFFLINE"):
        hub.fetch_url({f"{address}/200/net.onnx": WEIGHTS})


def test_a_file_that_has_gone_from_one_address_comes_from_the_next(address):
    addresses = {f"{address}/404/net.onnx": "0" * 64, f"{address}/200/net.onnx": WEIGHTS}
    assert hub.fetch_url(addresses).read_bytes() == b"weights"


def test_a_users_copy_may_be_of_either_address(address, tmp_path, monkeypatch):
    addresses = {f"{address}/404/net.onnx": "0" * 64, f"{address}/403/net.onnx": WEIGHTS}
    monkeypatch.setenv("PADLAB_MODELS", str(tmp_path))
    (tmp_path / "net.onnx").write_bytes(b"weights")
    assert hub.fetch_url(addresses) == tmp_path / "net.onnx"
    (tmp_path / "net.onnx").write_bytes(b"other")
    with raises("wrong_checksum", f"{address}/404/net.onnx"):
        hub.fetch_url(addresses)


def test_a_wrong_face_finder_is_refused_with_the_address_of_its_commit(
    address, tmp_path, monkeypatch
):
    monkeypatch.setenv("PADLAB_MODELS", str(tmp_path))
    (tmp_path / "face_detection_yunet_2023mar.onnx").write_bytes(b"other")
    with raises("wrong_checksum") as raised:
        faces.yunet_graph()
    raised.match(r"face_detection_yunet/resolve/[0-9a-f]{40}/")
