"""The pages in Chromium, whose fake camera plays a clip that turns from warm to cold."""

import io
import re
import time

import numpy as np
import pillow_heif
import pytest
from chromium import follow_the_arrows, needs_chromium, with_camera
from clips import encode
from faces_in_view import LARGE, SMALL, FixedFinder, two_faces
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from puppet import ATTACK, HOME, LIVE, Puppet, frame, puppet_detector
from warmth import flat, png, score_of, write_warmth

from padlab import Detector
from padlab.runtime.checking import checks
from padlab.runtime.checking.checks import CHECKS, Check
from padlab.runtime.results import Result
from padlab.sessions import advice
from padlab.support.errors import CaptureError

pytestmark = needs_chromium
expect.set_options(timeout=60_000)
GREEN, RED = "rgb(10, 125, 75)", "rgb(196, 50, 10)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    frames = [flat(warmth, 160, 120) for warmth in [30] * 17 + [-30] * 17]
    with (
        sync_playwright() as playwright,
        with_camera(playwright, frames, tmp_path_factory.mktemp("camera")) as started,
    ):
        yield started


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, or a request to anything but the service."""
    page, faults, requested = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requested.append(request.url))
    yield page
    page.close()
    assert not faults
    assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in requested)


def upload(page, name, content):
    expect(page.locator("#choose")).to_be_visible()
    page.set_input_files("#upload", {"name": name, "mimeType": "", "buffer": content})


def says(page, headline, guidance="", **options):
    """In the region that a screen reader speaks."""
    words = re.compile(rf"^{headline} ?(?!\w).*{re.escape(guidance)}")
    expect(page.get_by_role("status")).to_have_text(words, **options)


def has_no_verdict(page):
    expect(page.locator("#verdict")).not_to_have_css("background-color", GREEN)
    expect(page.locator("#boxes rect")).to_have_count(0)
    expect(page.get_by_role("meter")).to_be_hidden()


@pytest.fixture
def live(start, detector, page, monkeypatch):
    """The camera is on, and the service calls every frame live."""
    detector.locator.finder, check, client = FixedFinder(), detector.check, start()
    monkeypatch.setattr(detector, "check", lambda *_, **k: check(png(two_faces(30, 0)), **k))
    page.goto(str(client.base_url))
    page.get_by_label("Each frame on its own").check()
    page.get_by_text("Start camera").click()
    says(page, "Live")
    return client


def test_the_live_verdict_follows_the_camera(start, detector, page):
    detector.locator.finder = FixedFinder()
    page.goto(str(start().base_url))
    expect(page.locator("header")).to_contain_text("checks whether the camera sees a live face")
    page.get_by_label("Each frame on its own").check()
    page.get_by_text("Start camera").click()
    for words in ("Live", "Not live"):
        says(page, words)
    expect(page.locator("#boxes rect")).to_have_attribute("x", "90")  # mirrored, like the video
    track = page.locator("video").evaluate_handle("video => video.srcObject.getTracks()[0]")
    page.get_by_text("Stop camera").click()
    assert track.get_property("readyState").json_value() == "ended"
    has_no_verdict(page)


@pytest.fixture
def puppets_page(start, puppet, page, clock, monkeypatch):
    """The service's clock moves only with the frames, so that a slow machine is never late."""
    find = puppet.locator.finder.find
    # A JPEG's faint ripples are not faces.
    monkeypatch.setattr(puppet.locator.finder, "find", lambda image: find(image * (image > 20)))
    page.on("request", lambda _: setattr(clock, "time", clock.time + 0.1))
    page.goto(str(start(puppet, token="right").base_url))
    page.get_by_label("Token").fill("right")
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_label("A session with head turns")).to_be_checked()
    return page


@pytest.mark.parametrize(
    ("warmth", "turn", "words"),
    [
        (LIVE, 0.3, ("Live",)),
        (ATTACK, 0.3, ("Not live", "a print")),
        (LIVE, -0.3, ("Try again", "turn only towards an arrow")),
    ],
)
def test_the_page_offers_a_session_first_and_shows_its_result(puppets_page, warmth, turn, words):
    page = puppets_page
    camera = Puppet(lambda turn, _: frame((HOME, turn, warmth)), turn, delay=0)
    with page.expect_response(
        lambda own: own.request.method == "DELETE", timeout=300_000
    ) as deletion:
        follow_the_arrows(page, camera)
        says(page, *words)
    assert deletion.value.status == 204
    expect(page.locator("#photo")).to_be_visible(visible=words == ("Live",))


def test_a_sessions_prompts_are_in_sight_on_a_phone(puppets_page):
    puppets_page.set_viewport_size({"width": 320, "height": 640})
    puppets_page.get_by_text("Start camera").click()
    says(puppets_page, "Look at the camera")
    expect(puppets_page.get_by_role("status")).to_be_in_viewport(ratio=1)
    expect(puppets_page.locator("video")).to_be_in_viewport(ratio=1)


def test_a_session_waits_for_the_persons_group(start, page, tmp_path):
    page.goto(str(start(puppet_detector(tmp_path / "g", by_group={"a": 0.9, "b": 0.6})).base_url))
    page.get_by_text("Start camera").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose a tone")
    page.locator("#group").select_option("b")
    page.get_by_text("Start camera").click()
    says(page, "Look at the camera")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_detector_that_cannot_run_a_session_judges_each_frame(start, page):
    page.goto(str(start().base_url))
    page.get_by_text("Start camera").click()
    says(page, "Live")
    expect(page.get_by_role("alert")).to_contain_text("Each frame is judged on its own instead")
    expect(page.get_by_label("A session with head turns")).to_be_hidden()


def test_a_verdict_fades_and_then_goes_when_the_service_stalls(live, page):
    page.route("**/v1/check", lambda route: None)
    expect(page.locator("#verdict")).not_to_have_css("background-color", GREEN)
    says(page, "Still checking")
    has_no_verdict(page)


def test_a_slow_service_gives_a_steady_verdict_beside_the_frame_that_it_judged(
    start, detector, page, monkeypatch
):
    check = detector.check
    monkeypatch.setattr(
        detector, "check", lambda *_, **k: time.sleep(4.2) or check(png(flat(30)), **k)
    )
    page.goto(str(start().base_url))
    page.get_by_label("Each frame on its own").check()
    page.get_by_text("Start camera").click()
    says(page, "Live")
    expect(page.locator("#judged")).to_be_visible()
    page.get_by_role("status").evaluate("""status => {
        window.said = [];
        const everything = {subtree: true, childList: true};
        new MutationObserver(() => said.push(status.textContent)).observe(status, everything);
    }""")
    with page.expect_response("**/v1/check"):
        pass
    assert page.evaluate("said") == []


def test_a_verdict_expires_when_the_camera_freezes(live, page):
    page.locator("video").evaluate("video => video.pause()")
    says(page, "No picture from the camera", "start it again")
    has_no_verdict(page)


def test_an_unplugged_camera_gets_a_next_step(live, page):
    ended = "video => video.srcObject.getTracks()[0].dispatchEvent(new Event('ended'))"
    page.locator("video").evaluate(ended)
    says(page, "Camera disconnected", "Plug it back in")
    has_no_verdict(page)


def test_a_stopped_service_gets_a_next_step_and_is_found_again(live, start, page):
    live.server.should_exit = True
    says(page, "No connection", "Check that it is running")
    has_no_verdict(page)
    start(port=live.base_url.port)
    says(page, "Live")


def test_a_page_that_could_not_connect_keeps_trying(start, page):
    page.route("**/v1/detector", lambda route: route.abort())
    page.goto(str(start().base_url))
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.unroute("**/v1/detector")
    says(page, "Ready")


def test_each_fault_of_the_camera_gets_a_next_step_and_not_the_browsers_words(start, page):
    page.clock.install()
    page.goto(str(start().base_url))
    for name, words in {
        "NotAllowedError": ("Camera blocked", "Allow the camera"),
        "NotFoundError": ("No camera found", "Plug one in"),
        "NotReadableError": ("Camera not available", "Close any other app"),
    }.items():
        fault = f"Promise.reject(new DOMException('raw words', '{name}'))"
        page.evaluate(f"() => {{ navigator.mediaDevices.getUserMedia = () => {fault}; }}")
        page.get_by_text("Start camera").click()
        says(page, *words)
        expect(page.locator("body")).not_to_contain_text("raw words")
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => new Promise(() => {}); }")
    page.evaluate("() => { navigator.permissions.query = async () => ({ state: 'prompt' }); }")
    page.get_by_text("Start camera").click()
    says(page, "(Still w|W)aiting for the camera", "Allow")
    page.clock.fast_forward(10_000)
    says(page, "Still waiting for the camera", "choose Allow")
    page.evaluate("delete Navigator.prototype.mediaDevices")
    page.get_by_text("Start camera").click()
    says(page, "Camera not allowed here", "HTTPS")


def test_photos_videos_and_bad_files_are_shown(start, detector, page):
    detector.locator.finder = FixedFinder()
    page.goto(str(start(max_seconds=1, max_megabytes=0.1).base_url))
    for name, content, words, has_picture in (
        ("a.png", png(flat(12)), ("Live",), True),
        ("b.avi", encode([flat(-30)] * 5, "avi", "mjpeg"), ("Not live", "a print"), True),
        ("c.png", png(flat(0) * 0), ("Try again", "Look at the camera"), True),
        ("d.mp4", encode([flat(0)] * 40), ("Try again", "a shorter video"), False),
        ("e.jpg", b"no picture", ("Try again", "Choose a JPEG"), False),
        ("g.jpg", b"", ("Try again", "Choose a JPEG"), False),
    ):
        upload(page, name, content)
        says(page, *words)
        expect(page.locator("#photo")).to_be_visible(visible=has_picture)
    upload(page, "f.jpg", bytes(100_001))
    expect(page.get_by_role("alert")).to_contain_text("0.1 MB")


def test_an_old_warning_does_not_stay_above_a_new_verdict(start, page):
    page.goto(str(start(max_megabytes=0.1).base_url))
    page.get_by_label("Each frame on its own").check()
    upload(page, "a.jpg", bytes(100_001))
    expect(page.locator("#notice")).to_contain_text("too large")
    page.get_by_text("Start camera").click()
    says(page, "Live")
    expect(page.locator("#notice")).to_be_hidden()


def test_each_code_has_its_own_guidance(start, detector, page, monkeypatch):
    page.goto(str(start().base_url))
    said = set()
    named = [own for module in (checks, advice) for own in vars(module).values()]
    codes = {*CHECKS, *(own.code for own in named if isinstance(own, Check))}
    codes |= {"no_finger", "unreadable"}
    for code in sorted(codes):
        result = Result.declined(CaptureError("raw words", code, "Try again."), 0.5)
        monkeypatch.setattr(detector, "check", lambda *_, result=result, **__: result)
        with page.expect_response("**/v1/check*"):
            upload(page, "a.png", png(flat(0)))
        says(page, "Try again")
        said.add(page.locator("#advice").text_content())
    assert len(said) == len(codes) and not any("raw words" in words for words in said)


def test_each_face_has_its_own_colour_and_the_bar_has_a_label(start, detector, page):
    detector.locator.finder = FixedFinder(LARGE, SMALL)
    page.goto(str(start().base_url))
    upload(page, "a.png", png(two_faces(12, -30)))
    says(page, "Live", "looks not live, and was not counted")
    expect(page.locator("#boxes text")).to_have_text(["Live", "Not live, not counted"])
    for outline, colour in zip(page.locator("#boxes rect").all(), (GREEN, RED), strict=True):
        expect(outline).to_have_css("stroke", colour)
    label = f"The score is {score_of(12):.3f}. A score of 0.500 or more counts as live."
    expect(page.get_by_role("meter")).to_have_accessible_name(label)


@pytest.mark.parametrize("form", ["HEIF", "TIFF", "WEBP", "JPEG"])
def test_a_rotated_photo_is_shown_upright_with_its_box_on_the_face(start, detector, page, form):
    pillow_heif.register_heif_opener()
    detector.locator.finder, file, exif = FixedFinder(), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(two_faces(60, 0))).save(file, form, exif=exif.tobytes(), quality=95)
    page.goto(str(start().base_url))
    upload(page, "a", file.getvalue())
    says(page, "Live")
    page.locator("#photo").evaluate("photo => photo.decode()")
    box = page.locator("#boxes rect").bounding_box()
    inside = np.asarray(Image.open(io.BytesIO(page.screenshot(clip=box))))[12:-12, 12:-12, :3]
    assert np.abs(inside - np.array([188, 128, 68])).mean() < 6


def test_the_page_asks_for_a_token_and_a_group(start, page, tmp_path):
    grouped = Detector.load(write_warmth(tmp_path / "g", by_group={"<b>a</b>": 0.9, "b": 0.6}))
    page.goto(str(start(grouped, token="right").base_url))
    expect(page.locator("#notice")).to_contain_text("Token needed")
    field = page.get_by_label("Token")
    for token, error in (("wrong", "That token is wrong"), ("é→", "no spaces"), (" ", "Enter")):
        field.fill(token)
        page.get_by_role("button", name="Connect").click()
        expect(page.locator("#sign-in").get_by_role("alert")).to_contain_text(error)
        expect(field).to_have_accessible_description(re.compile(error))
        expect(field).to_have_attribute("aria-invalid", "true")
    field.fill(" right\u00a0 ")
    field.press("Enter")
    expect(page.get_by_text("Start camera")).to_be_focused()
    upload(page, "a.png", png(flat(12)))
    says(page, "Not checked", "Choose a tone")
    page.locator("#group").select_option(label="<b>a</b>")
    upload(page, "a.png", png(flat(12)))
    expect(page.locator("#detail")).to_contain_text("score of 0.900")


def test_nothing_is_off_a_phones_screen(live, page):
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.set_viewport_size({"width": 640, "height": 320})
    expect(page.get_by_role("status")).to_be_in_viewport(ratio=1)
    expect(page.locator("video")).to_be_in_viewport(ratio=1)


def test_a_second_dropped_file_is_not_passed_over_in_silence(start, page):
    page.goto(str(start().base_url))
    says(page, "Ready")
    expect(page.locator("#choose")).to_be_visible()
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        for (const name of ["a.jpg", "b.jpg"]) dataTransfer.items.add(new File(["x"], name));
        document.dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }""")
    expect(page.get_by_role("alert")).to_have_text("One file is checked at a time. This is a.jpg.")


def test_chromiums_own_recording_is_judged(start, page):
    page.goto(str(start().base_url))
    verdict = page.evaluate("""async () => {
        const stream = await navigator.mediaDevices.getUserMedia({video: true});
        const recorder = new MediaRecorder(stream);
        const chunks = [];
        await new Promise((resolve) => {
            recorder.ondataavailable = ({data}) => chunks.push(data) === 4 && recorder.stop();
            recorder.onstop = resolve;
            recorder.start(100);
        });
        const request = {method: "POST", body: new Blob(chunks)};
        return (await fetch("v1/check?per_frame=1", request)).json();
    }""")
    assert verdict["reason"] is None and len(verdict["frames"]) > 1
    assert all(abs(frame["score"] - 0.5) > 0.4 for frame in verdict["frames"])


def test_the_api_docs_send_a_capture_with_no_network(start, page):
    page.goto(f"{start().base_url}/docs")
    page.get_by_text("/v1/check").click()
    page.get_by_text("Try it out").click()
    photo = {"name": "a.png", "mimeType": "image/png", "buffer": png(flat(-12))}
    page.set_input_files("input[type=file]", photo)
    page.get_by_text("Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"decision": "attack"')
