"""Chromium with a fake camera, cut off from every host but loopback."""

import io
import shutil
from contextlib import contextmanager

import pytest
from PIL import Image

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


@contextmanager
def with_camera(playwright, frames, folder):
    """The camera plays the frames over and over, 30 a second."""
    clip = io.BytesIO()
    for frame in frames:
        Image.fromarray(frame).save(clip, "JPEG", quality=95)
    (folder / "camera.mjpeg").write_bytes(clip.getvalue())
    arguments = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={folder / 'camera.mjpeg'}",
    ]
    with playwright.chromium.launch(executable_path=CHROMIUM, args=arguments) as browser:
        yield browser
