import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import cv2
import numpy as np
import onnxruntime
import pytest
from helpers import SHARED, needs_shared, raises, read_rows, succeed, write_rows
from published_crops import padded, unpadded
from scipy.special import softmax

import padlab
from padlab.ready import silent_face
from padlab.runtime.imaging.decode import decode_image
from padlab.support import hub
from padlab.support.files import bytes_digest


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A folder served on this machine, and the paths that were asked of it."""
    asked = []

    class Logged(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    (tmp_path / "site").mkdir()
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "assets")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(Logged, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield tmp_path / "site", f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_file_is_downloaded_once_and_only_if_its_hash_is_right(publisher):
    site, address, asked = publisher
    fetch = partial(hub.fetch_url, {f"{address}/net.onnx": bytes_digest(b"weights")})
    with raises("download_failed", "net.onnx"):
        fetch()
    (site / "net.onnx").write_bytes(b"tampered")
    with raises("wrong_checksum"):
        fetch()
    (site / "net.onnx").write_bytes(b"weights")
    assert fetch().read_bytes() == fetch().read_bytes() == b"weights"
    assert len(asked) == 3


@needs_shared
def test_the_ready_detector_downloads_its_networks(publisher, tmp_path, monkeypatch):
    site, address, asked = publisher
    (tmp_path / "own").mkdir()
    for path in (SHARED / "models").iterdir():
        shutil.copy(path, site if path.name.startswith("Mini") else tmp_path / "own")
    monkeypatch.setenv("PADLAB_MODELS", str(tmp_path / "own"))
    monkeypatch.setattr(silent_face, "_SOURCES", (address, f"{address}/release"))
    done = succeed("score", "silent-face", SHARED / "faces/cam-a/live/000.jpg")
    assert done.out.startswith("bona_fide")
    assert "accepts many prints and masks" in done.err
    assert sorted(asked) == ["/MiniFASNetV1SE.onnx", "/MiniFASNetV2.onnx"]


def test_a_folder_of_its_name_wins(tiny_run, tmp_path, monkeypatch):
    shutil.copytree(tiny_run / "detector", tmp_path / "silent-face")
    monkeypatch.chdir(tmp_path)
    assert padlab.Detector.load("silent-face").spec.model == "timm:test_resnet"


def probabilities(name, planes):
    session = onnxruntime.InferenceSession(SHARED / "models" / name)
    return softmax(session.run(None, {session.get_inputs()[0].name: planes[None]})[0][0])


def found_faces(detector):
    for row in read_rows(SHARED / "sites.csv")[::45]:
        image = decode_image(SHARED / row["path"])
        yield image, tuple(map(int, detector.regions(image)[0]))


@needs_shared
def test_its_scores_are_those_of_its_own_preprocessing():
    detector = padlab.Detector.load("silent-face")
    for image, box in found_faces(detector):
        own = []
        for name, scale in (("MiniFASNetV2.onnx", 2.7), ("MiniFASNetV1SE.onnx", 4)):
            crop = cv2.resize(unpadded(image, box, scale, slides=True), (80, 80))[..., ::-1]
            own.append(probabilities(name, crop.transpose(2, 0, 1).astype(np.float32))[1])
        score = detector.check(image, channels="rgb", box=box).score
        assert score == pytest.approx(np.mean(own), abs=1e-5)


@needs_shared
def test_a_model_that_reflects_is_imported_exactly(tmp_path):
    detector = padlab.import_model(
        SHARED / "models/facenox-best_model.onnx",
        out=tmp_path / "facenox",
        **{"size": 128, "channels": "rgb", "value_range": "0-1", "normalise": "none"},
        **{"crop_scale": 1.5, "crop_shape": "square", "crop_edge": "reflect"},
        **{"resize": "area-lanczos", "outputs": "logits", "bona_fide_class": 0},
    )
    for image, box in found_faces(detector):
        crop = padded(image, box, 1.5, cv2.BORDER_REFLECT_101)
        method = cv2.INTER_LANCZOS4 if len(crop) < 128 else cv2.INTER_AREA
        planes = cv2.resize(crop, (128, 128), interpolation=method).transpose(2, 0, 1) / np.float32(
            255
        )
        own = probabilities("facenox-best_model.onnx", planes)[0]
        assert detector.check(image, channels="rgb", box=box).score == pytest.approx(own, abs=1e-4)


@needs_shared
def test_it_can_be_calibrated_and_keeps_its_credit(tmp_path):
    rows = [
        {**r, "source_root": SHARED / "faces"} for r in read_rows(SHARED / "faces/manifest.csv")
    ]
    captures = write_rows(tmp_path / "rows.csv", rows[::25])
    succeed("calibrate", "silent-face", captures, "--out", tmp_path / "new")
    spec = padlab.Detector.load(tmp_path / "new").spec
    assert spec.threshold.value != 0.5
    assert "Apache-2.0" in spec.notice
