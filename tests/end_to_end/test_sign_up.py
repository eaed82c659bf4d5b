"""The sign-up example, started as the manual says, with real recordings at Chromium's camera."""

import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from chromium import follow_the_arrows, needs_chromium, with_camera
from helpers import SHARED, needs_shared
from local_servers import eventually, free_port
from playwright.sync_api import expect, sync_playwright
from steering import Looped, recording, steered_recording
from warmth import flat

pytestmark = [needs_chromium, needs_shared]
expect.set_options(timeout=90_000)
APP = Path(__file__).parents[2] / "examples" / "sign_up" / "app.py"


@pytest.fixture(scope="module")
def site(padlab_face):
    port = free_port()
    command = [sys.executable, APP, "--port", str(port), "--service-port", str(free_port())]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        try:
            assert any(line.startswith("Sign up at") for line in example.stdout)
            process = psutil.Process(example.pid)
            eventually(lambda: any(own.status == "LISTEN" for own in process.net_connections()))
            [service] = process.children()
            yield client
        finally:
            example.terminate()
    eventually(lambda: not service.is_running() or service.status() == psutil.STATUS_ZOMBIE)


@pytest.fixture
def page(site, tmp_path):
    with sync_playwright() as playwright, with_camera(playwright, [flat(0)], tmp_path) as browser:
        page = browser.new_page(base_url=str(site.base_url))
        page.set_default_timeout(90_000)
        yield page


def sign_up(page, email, camera):
    """Return the session's advice, and the back end's response to its end."""
    page.goto("/")
    page.evaluate("addEventListener('done', ({ detail }) => { window.end = detail })")
    page.get_by_label("Email address").fill(email)
    page.get_by_role("button", name="Continue").click()
    with page.expect_response("**/finish", timeout=300_000) as finish:
        follow_the_arrows(page, camera)
    return page.evaluate("end"), finish.value


def test_a_person_who_follows_the_arrows_signs_up_once(site, page, padlab_face):
    # A busy machine can make the camera late. Only that, and no other failure, earns another try.
    for _ in range(3):
        camera = steered_recording(padlab_face, SHARED / "clips/53.mp4", delay=lambda: 0.3)
        end, finish = sign_up(page, "Reader@example.com", camera)
        if end["code"] != "too_slow":
            break
    assert (end["code"], finish.status, finish.json()) == (
        None,
        200,
        {"user": "reader@example.com"},
    )
    expect(page.get_by_role("alert")).to_contain_text("Your account is ready")
    assert site.post("/finish", json={"id": end["id"]}).status_code == 404


def test_a_live_photo_gets_no_account(page):
    frames, _ = recording(SHARED / "clips/38.mp4")
    end, finish = sign_up(page, "photo@example.com", Looped(frames[:1], 1))
    assert (end["code"], finish.status) == ("too_slow", 403)
    expect(page.get_by_role("status")).to_contain_text("That took too long")


def test_the_browser_cannot_skip_the_session(site):
    session = site.post("/start", json={"email": "skip@example.com"}).json()
    assert set(session) == {"id", "token"}
    assert site.post("/finish", json={"id": "../detector"}).status_code == 422
    refused = site.post("/finish", json={"id": session["id"]})
    assert (refused.status_code, refused.json()) == (403, {"detail": "Forbidden"})
