"""Chromium with a fake camera, cut off from every host but loopback."""

import io
import shutil
import time
from base64 import b64encode
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
_CANVAS_CAMERA = """() => {
    const canvas = document.createElement("canvas");
    let frame;
    window.showFrame = async (content) => {
        const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt());
        frame = await createImageBitmap(new Blob([bytes]));
    };
    setInterval(() => {
        if (!frame) return;
        Object.assign(canvas, { width: frame.width, height: frame.height });
        canvas.getContext("2d").drawImage(frame, 0, 0);
    }, 100);
    [window.track] = canvas.captureStream().getTracks();
    navigator.mediaDevices.getUserMedia = async () => new MediaStream([track]);
}"""


def _jpeg(frame):
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=95)
    return file.getvalue()


@contextmanager
def with_camera(playwright, frames, folder):
    """The camera plays the frames over and over, 30 a second."""
    (folder / "camera.mjpeg").write_bytes(b"".join(map(_jpeg, frames)))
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


@contextmanager
def fresh_page(browser):
    """A page with empty caches, which fails the test if a script has an uncaught error."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        yield page
    assert not faults


def arrow_side(page):
    """Return the side of the preview on which the component's arrow is seen, or None."""
    return page.evaluate("""() => {
        const { shadowRoot } = document.querySelector("padlab-check");
        const [arrow, video] = ["arrow", "video"].map((id) =>
            shadowRoot.getElementById(id).getBoundingClientRect());
        if (!arrow.width) return null;
        return arrow.x < video.x + video.width / 2 ? "left" : "right";
    }""")


def click_start(page):
    page.evaluate("""() => {
        document.querySelector("padlab-check").shadowRoot.getElementById("camera").click();
    }""")


def follow_the_arrows(page, camera):
    """Start the component, and steer a camera by the arrows on the screen until it stops.

    `camera` has the methods of `steering.Steered`. The preview is mirrored, so an arrow on the
    left is obeyed as a person would obey it, by a turn to their own left.
    """
    page.evaluate(_CANVAS_CAMERA)
    started, shown = time.monotonic(), None
    click_start(page)
    while page.evaluate("track.readyState") != "ended":
        now = time.monotonic() - started
        assert now < 240, "The component never stopped."
        camera.hear(arrow_side(page) or "look", now)
        if not np.array_equal(frame := camera.frame(now), shown):
            page.evaluate("content => showFrame(content)", b64encode(_jpeg(frame)).decode())
            shown = frame
        time.sleep(0.05)
