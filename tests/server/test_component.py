"""The browser component in a page of another site: on the device, and with the service."""

import pytest
from chromium import needs_chromium, with_camera
from helpers import SHARED, needs_shared
from playwright.sync_api import expect, sync_playwright
from static_site import WEB, static_site
from warmth import flat, write_warmth

import padlab
from padlab.runtime.imaging.decode import decode_image

pytestmark = needs_chromium
needs_runtime = pytest.mark.skipif(
    not (WEB / "node_modules").is_dir(), reason="npm install has not run"
)
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


def result_of(page, button="Start camera"):
    page.get_by_role("button", name=button).click()
    page.wait_for_function("results.length", timeout=90_000)
    return page.evaluate("results.map(({picture, ...rest}) => ({...rest, bytes: picture.size}))")


@needs_shared
@needs_runtime
@pytest.mark.usefixtures("padlab_face")
def test_real_captures_get_their_verdict_with_no_service(playwright, tmp_path):
    padlab.export_portable("padlab-face", tmp_path / "detector.onnx")
    captures = {"cam-c/live/000.jpg": "bona_fide", "cam-a/spoof/020.jpg": "attack"}
    with static_site(tmp_path) as site:
        for name, decision in captures.items():
            with with_camera(
                playwright, [decode_image(SHARED / "faces" / name)] * 3, tmp_path
            ) as browser:
                page = browser.new_page()
                page.goto(site.address)
                assert [own["decision"] for own in result_of(page)] == [decision]
        assert {method for method, _ in site.requests} == {"GET"}


@needs_runtime
def test_it_advises_until_a_frame_is_fit_and_downloads_once(playwright, tmp_path):
    detector = write_warmth(tmp_path / "warmth", checks=("too_dark",))
    padlab.export_portable(detector, tmp_path / "detector.onnx")
    frames = [flat(0, 160, 120) // 9] * 40 + [flat(-30, 160, 120)] * 15
    with static_site(tmp_path) as site, with_camera(playwright, frames, tmp_path) as browser:
        page = browser.new_page()
        for _ in range(2):
            page.goto(site.address)
            page.evaluate(
                "document.querySelector('padlab-check').words = {start: 'Los', attack: '<b>Nein'}"
            )
            [result] = result_of(page, "Los")
            assert (result["decision"], result["detector"]) == (
                "attack",
                padlab.Detector.load(detector).sha256,
            )
            assert result["bytes"] > 0
            expect(page.get_by_role("status")).to_contain_text("<b>Nein")
            expect(page.locator("video")).to_be_hidden()
        assert site.requests.count(("GET", "/detector.onnx")) == 1
        (tmp_path / "detector.onnx").write_text("Another file, and a damaged one.")
        page.goto(site.address)
        page.get_by_text("Start camera").click()
        expect(page.get_by_role("status")).to_contain_text("could not be loaded")


def test_only_an_allowed_site_can_use_the_service(playwright, start, tmp_path):
    with (
        static_site(tmp_path, 'device="kiosk"') as site,
        with_camera(playwright, [flat(30, 160, 120)] * 3, tmp_path) as browser,
    ):
        page = browser.new_page()

        def aim_at(client):
            page.goto(site.address)
            page.locator("padlab-check").evaluate(
                "(own, address) => { own.setAttribute('service', address); own.token = 'secret' }",
                str(client.base_url),
            )

        aim_at(start(token="secret"))
        page.get_by_text("Start camera").click()
        expect(page.get_by_role("status")).to_contain_text("No connection")
        aim_at(client := start(token="secret", allowed_origins=[site.address]))
        assert [own["decision"] for own in result_of(page)] == ["bona_fide"]
    metrics = client.get("/metrics", headers={"Authorization": "Bearer secret"}).text
    assert 'decision="bona_fide",device="kiosk"} 1' in metrics
