"""The browser component in a session, against a stand-in for the service that a test commands."""

import io
import json

import numpy as np
import pytest
from chromium import arrow_side, fresh_page, needs_chromium, with_camera
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from static_site import static_site
from warmth import flat

pytestmark = needs_chromium
expect.set_options(timeout=90_000)

# The camera's picture is black, with a white square in its top left corner. The stand-in runs in
# the page, so that it can time the requests. It answers each frame with `window.answer`.
SET_UP = """([width, height, rate]) => {
    navigator.mediaDevices.getUserMedia = async () => {
        const canvas = Object.assign(document.createElement("canvas"), { width, height });
        const context = canvas.getContext("2d");
        setInterval(() => {
            context.fillStyle = "black";
            context.fillRect(0, 0, width, height);
            context.fillStyle = "white";
            context.fillRect(0, 0, 200, 200);
            window.drawn++;
        }, 1000 / rate);
        window.opened = performance.now();
        return canvas.captureStream();
    };
    Object.assign(window, { sent: [], ends: [], drawn: 0, delay: 0, answer: { prompt: "look" } });
    window.fetch = async (address, { headers, body }) => {
        const request = { address: `${address}`, headers, body, started: performance.now() };
        sent.push(request);
        await new Promise((resolve) => setTimeout(resolve, delay));
        request.ended = performance.now();
        const own = window.once?.shift() ?? answer;
        if (own === "offline") throw new TypeError("Failed to fetch");
        return Response.json(own, { status: own.status ?? 200 });
    };
    addEventListener("done", (event) => ends.push(event.detail));
    window.check = document.querySelector("padlab-check");
    check.session = { id: "abc", token: "for-frames" };
    check.token = "the-service's-own";
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    with sync_playwright() as playwright, with_camera(playwright, [flat(0)], folder) as started:
        yield started


@pytest.fixture
def page(browser, tmp_path):
    with static_site(tmp_path, "") as site, fresh_page(browser) as page:
        page.clock.install()
        page.goto(site.address)
        yield page


def begin(page, script="", *, size=(320, 240), rate=10):
    page.evaluate(SET_UP, [*size, rate])
    page.evaluate(f"() => {{ {script} }}")
    page.get_by_text("Start camera").click()


def answer(page, **step):
    page.evaluate("step => { window.answer = step }", step)


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def wait_for_frames(page, count):
    page.wait_for_function(f"sent.length >= {page.evaluate('sent.length') + count}", timeout=90_000)


@pytest.mark.parametrize(
    ("facing", "sides"), [("user", ["left", "right"]), ("environment", ["right", "left"])]
)
def test_the_arrow_is_where_the_nose_must_go_in_the_preview(page, facing, sides):
    """A turn to one's own left moves the nose to the left in a mirror, and to the right if not."""
    begin(page, f"check.setAttribute('facing', '{facing}')", size=(480, 640))
    for prompt, side in zip(("left", "right"), sides, strict=True):
        answer(page, prompt=prompt)
        expect(page.locator("[aria-live=assertive]")).to_contain_text(f"to your {prompt}")
        assert arrow_side(page) == side
        answer(page, prompt="look")
        says(page, "Look at the camera")
        assert arrow_side(page) is None
        expect(page.locator("[aria-live=assertive]")).to_be_empty()
    stage = np.asarray(Image.open(io.BytesIO(page.locator("#stage").screenshot())).convert("L"))
    is_mirrored = np.nonzero(stage[10] > 200)[0].mean() > stage.shape[1] / 2
    assert is_mirrored == (facing == "user")


@pytest.mark.parametrize(
    ("size", "expected"),
    [((1280, 720), (640, 360)), ((720, 1280), (360, 640)), ((400, 300), (400, 300))],
)
def test_a_frame_is_the_whole_unmirrored_picture_at_up_to_640_pixels(page, size, expected):
    begin(page, size=size, rate=3)
    says(page, "Look at the camera")
    content = bytes(page.evaluate("[...new Uint8Array(sent[0].body)]"))
    frame, side = Image.open(io.BytesIO(content)), 200 * expected[0] // size[0]
    assert (frame.format, frame.size) == ("JPEG", expected)
    assert frame.convert("L").point(lambda level: level > 128).getbbox() == (0, 0, side, side)
    assert page.evaluate("sent[0].address").endswith("/v1/sessions/abc/frames")
    assert page.evaluate("sent[0].headers") == {"Authorization": "Bearer for-frames"}


@pytest.mark.parametrize(("rate", "delay", "count"), [(30, 0, 15), (3, 0, 8), (30, 600, 3)])
def test_frames_go_one_at_a_time_never_twice_and_at_most_five_a_second(page, rate, delay, count):
    begin(page, f"window.delay = {delay}", rate=rate)
    wait_for_frames(page, count)
    started, ended, drawn = page.evaluate(
        "[sent.map(own => own.started), sent.map(own => own.ended), drawn]"
    )
    assert all(np.array(started[1:]) >= ended[: len(started) - 1])
    assert len(started) <= drawn + 1
    assert started[-1] - page.evaluate("opened") >= 200 * (len(started) - 1)


def test_the_end_carries_advice_and_no_verdict(page):
    begin(page)
    answer(page, prompt="look", code="too_dark", reason="Raw words.")
    says(page, "Look at the camera It is too dark")
    answer(page, prompt="done", code="a_new_code", reason="The service's <b>words.")
    says(page, "Try again The service's <b>words.")
    expect(page.locator("video")).to_be_hidden()
    end = {"id": "abc", "code": "a_new_code", "reason": "The service's <b>words."}
    assert page.evaluate("[ends, results, problems]") == [[end], [], []]


def test_a_bad_network_neither_hides_the_arrow_nor_loses_the_end(page):
    begin(page, "window.now = 0; performance.now = () => now")
    answer(page, prompt="left")
    says(page, "towards the arrow")
    for fault in ("offline", {"status": 503}, {"status": 429, "code": "frame_in_progress"}):
        page.evaluate("fault => { window.once = [fault] }", fault)
        wait_for_frames(page, 3)
    assert page.evaluate("problems") == []
    page.evaluate("window.answer = 'offline'; window.now = 5000")
    says(page, "No connection")
    assert arrow_side(page) is None
    answer(page, status=409)
    says(page, "Finished")
    assert page.evaluate("ends") == [{"id": "abc", "code": None, "reason": None}]


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ({"status": 429, "code": "too_many_attempts"}, "noAttempts"),
        ({"status": 410}, "expired"),
        ({"status": 404}, "expired"),
        ({"status": 413}, "failed"),
        ({"decision": "bona_fide"}, "failed"),
    ],
)
def test_a_refusal_that_will_not_pass_ends_the_session(page, step, problem):
    begin(page, f"window.answer = {json.dumps(step)}")
    page.wait_for_function("problems.length", timeout=90_000)
    expect(page.locator("video")).to_be_hidden()
    assert page.evaluate("[problems, ends, results, sent.length]") == [[problem], [], [], 1]


def test_a_session_that_never_connects_ends_when_it_would_expire(page):
    begin(page, "window.answer = 'offline'")
    says(page, "No connection")
    page.clock.fast_forward(180_000)
    says(page, "Out of time")
    expect(page.locator("video")).to_be_hidden()


def test_a_function_opens_a_new_session_at_each_start(page):
    begin(
        page,
        """window.answer = { prompt: "done" };
        const openings = [
            () => Response.json({ id: "first", token: "a" }),
            () => ({ id: "second", token: "b" }),
            () => new Response("", { status: 429 }),
            () => Promise.reject(new TypeError("Failed to fetch")),
            () => Response.json({ id: "no token" }),
        ];
        check.session = async () => openings.shift()();""",
    )
    for count in range(1, 6):
        page.wait_for_function(f"ends.length + problems.length === {count}", timeout=90_000)
        if count < 5:
            page.get_by_text("Start camera").click()
    assert page.evaluate("ends.map(own => own.id)") == ["first", "second"]
    assert page.evaluate("problems") == ["noAttempts", "notOpened", "failed"]
    expect(page.locator("video")).to_be_hidden()


def test_a_back_end_that_never_opens_the_session_is_given_up_on(page):
    begin(page, "check.session = () => new Promise(() => (window.asked = true))")
    page.wait_for_function("window.asked")
    page.clock.fast_forward(30_000)
    says(page, "could not be started")
    assert page.evaluate("problems") == ["notOpened"]


def test_a_result_with_no_decision_is_a_problem(page):
    begin(page, "window.answer = { prompt: 'done' }")
    says(page, "Finished")
    page.evaluate("check.showResult({ id: 'abc', accepted: true })")
    assert '"decision"' in page.evaluate("causes[0]")


def test_a_late_result_is_not_shown_over_the_next_check(page):
    begin(page, "window.answer = { prompt: 'done' }")
    says(page, "Finished")
    show = "check.showResult({ id: 'abc', decision: 'bona_fide' })"
    answer(page, prompt="look")
    page.get_by_text("Start camera").click()
    says(page, "Look at the camera")
    page.evaluate(show)
    assert page.locator("video").is_visible()
    answer(page, prompt="done")
    says(page, "Finished")
    page.evaluate(show)
    says(page, "Live")


def test_words_and_styles_can_be_changed_while_it_runs(page):
    page.add_style_tag(content="padlab-check::part(verdict look) { background: rgb(1, 2, 3) }")
    begin(page)
    says(page, "Look at the camera")
    expect(page.locator("#verdict")).to_have_css("background-color", "rgb(1, 2, 3)")
    page.evaluate("check.words = { look: 'Schau her', stop: 'Halt' }")
    expect(page.get_by_role("status")).to_have_text("Schau her")
    expect(page.get_by_role("button")).to_have_text("Halt")
    answer(page, prompt="left")
    expect(page.locator("#verdict")).not_to_have_css("background-color", "rgb(1, 2, 3)")
