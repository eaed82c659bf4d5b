"""The browser component in a page of another site: on the device, and with the service."""

import onnx
import pytest
from chromium import fresh_page, needs_chromium, with_camera
from helpers import SHARED, needs_shared
from playwright.sync_api import expect, sync_playwright
from static_site import needs_runtime, static_site
from warmth import flat, write_warmth

import padlab
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.decode import decode_image

pytestmark = needs_chromium
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


def advice(code, **fields):
    return {"decision": "no_decision", "code": code, "reason": "Raw words."} | fields


def result_of(page, button="Start camera"):
    page.get_by_role("button", name=button).click()
    # A busy machine can take minutes to load a large detector in the browser.
    page.wait_for_function("results.length", timeout=400_000)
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
        assert f"--allow-origin {site.address}" in page.evaluate("causes[0]")
        aim_at(client := start(token="secret", allowed_origins=[site.address]))
        assert [own["decision"] for own in result_of(page)] == ["bona_fide"]
    metrics = client.get("/metrics", headers={"Authorization": "Bearer secret"}).text
    assert 'decision="bona_fide",device="kiosk"} 1' in metrics


@pytest.fixture
def doubtful(tmp_path):
    """A detector that answers a dim attack with advice, after it has scored it."""
    limits = CheckLimits(clear_attack=0.001)
    return write_warmth(tmp_path / "doubtful", checks=("too_dark",), limits=limits)


DARK, DIM_ATTACK, LIVE = flat(0, 160, 120) // 9, flat(-10, 160, 120), flat(40, 160, 120)


def show(page, picture):
    """Put this flat picture in front of the page's camera."""
    page.evaluate("colour => { window.colour = colour }", picture[0, 0].tolist())


@pytest.fixture(scope="module")
def browser(playwright, tmp_path_factory):
    with with_camera(playwright, [LIVE] * 3, tmp_path_factory.mktemp("camera")) as started:
        yield started


@pytest.fixture
def page(browser):
    with fresh_page(browser) as page:
        page.add_init_script("""navigator.mediaDevices.getUserMedia = async () => {
            const context = document.createElement("canvas").getContext("2d");
            setInterval(() => {
                context.fillStyle = `rgb(${window.colour ?? [168, 128, 88]})`;
                context.fillRect(0, 0, 300, 150);
            }, 100);
            return context.canvas.captureStream();
        }""")
        yield page


def spends_the_attempt_on_a_doubtful_attack(page):
    show(page, DARK)
    page.get_by_text("Start camera").click()
    expect(page.get_by_role("status")).to_contain_text("It is too dark")
    assert page.evaluate("results") == []
    show(page, DIM_ATTACK)
    expect(page.get_by_text("Start camera")).to_be_visible()
    assert page.evaluate("results.map(own => [own.decision, own.code, own.scored])") == [
        ["no_decision", "too_dark", True]
    ]
    expect(page.get_by_role("status")).to_contain_text("It is too dark")


def test_a_frame_that_the_service_scored_spends_the_attempt(page, start, doubtful, tmp_path):
    with static_site(tmp_path, "") as site:
        client = start(padlab.Detector.load(doubtful), allowed_origins=[site.address])
        page.goto(site.address)
        aim = "(own, address) => own.setAttribute('service', address)"
        page.locator("padlab-check").evaluate(aim, str(client.base_url))
        spends_the_attempt_on_a_doubtful_attack(page)


@needs_runtime
def test_a_frame_that_the_device_scored_spends_the_attempt(page, doubtful, tmp_path):
    padlab.export_portable(doubtful, tmp_path / "detector.onnx")
    with static_site(tmp_path) as site:
        page.goto(site.address)
        spends_the_attempt_on_a_doubtful_attack(page)


@needs_runtime
def test_an_older_portable_file_gives_no_free_retry(page, doubtful, tmp_path):
    model = onnx.load(padlab.export_portable(doubtful, tmp_path / "detector.onnx").path)
    del model.graph.output[4:]
    onnx.save(model, tmp_path / "detector.onnx")
    with static_site(tmp_path) as site:
        page.goto(site.address)
        show(page, DIM_ATTACK)
        assert [own["code"] for own in result_of(page)] == ["too_dark"]
        expect(page.locator("video")).to_be_hidden()


@pytest.fixture
def back_end(page, tmp_path):
    """Opens a page whose back end gives these answers in turn, and then repeats the last.

    A number is a status, and so is an answer's "status". The returned list collects the requests.
    """
    with static_site(tmp_path, "") as site:

        def opened(*answers, **attributes):
            requests = []

            def answer(route):
                own = answers[min(len(requests), len(answers) - 1)]
                requests.append(route.request)
                if isinstance(own, int):
                    return route.fulfill(status=own)
                route.fulfill(status=own.get("status", 200), json=own)

            page.route("**/v1/**", answer)
            page.goto(site.address)
            for pair in attributes.items():
                page.locator("padlab-check").evaluate(
                    "(own, two) => own.setAttribute(...two)", pair
                )
            return requests

        yield opened


@pytest.mark.parametrize("code", ["too_close", "face_covered", "a_code_of_the_future"])
def test_a_back_end_that_leaves_out_scored_gives_no_free_retry(page, back_end, code):
    requests = back_end(advice("no_face"), advice(code), {"decision": "bona_fide"})
    assert [own["code"] for own in result_of(page)] == [code]
    expect(page.locator("video")).to_be_hidden()
    assert len(requests) == 2


def test_a_back_end_may_hide_the_scores(page, back_end):
    region = {"box": {"x": 9, "y": 9, "width": 50, "height": 50}, "counted": True}
    back_end({"decision": "bona_fide", "regions": [region]}, **{"show-score": ""})
    assert [own["decision"] for own in result_of(page)] == ["bona_fide"]
    expect(page.locator("#boxes text")).to_have_text(["Live"])


def test_a_429_ends_the_loop(page, back_end):
    requests = back_end(503, 429, {"decision": "bona_fide"}, continuous="")
    page.get_by_text("Start camera").click()
    expect(page.get_by_role("status")).to_contain_text("Too many attempts")
    expect(page.locator("video")).to_be_hidden()
    assert (page.evaluate("[results, problems]"), len(requests)) == (
        [[], ["busy", "noAttempts"]],
        2,
    )


@pytest.mark.parametrize("is_frozen", [False, True])
def test_the_loop_ends_after_a_minute(page, back_end, is_frozen):
    page.clock.install()
    back_end(advice("too_dark", scored=False))
    page.get_by_text("Start camera").click()
    expect(page.get_by_role("status")).to_contain_text("It is too dark")
    if is_frozen:
        page.locator("video").evaluate("video => video.pause()")
    page.clock.fast_forward(60_000)
    expect(page.get_by_role("status")).to_contain_text("Out of time", timeout=30_000)
    expect(page.locator("video")).to_be_hidden()
    assert page.evaluate("[results, problems.at(-1)]") == [[], "timeUp"]


@pytest.mark.parametrize(
    "regions", [None, {}, [None], [{"counted": True}], [{"box": [1, 2, 3, 4], "score": None}]]
)
def test_a_back_end_needs_to_return_only_the_decision(page, back_end, regions):
    back_end({"decision": "bona_fide", "code": None, "reason": None, "regions": regions})
    assert [own["decision"] for own in result_of(page)] == ["bona_fide"]
    expect(page.get_by_role("status")).to_have_text("Live")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"live": True}, '"decision"'),
        ({"decision": "live"}, "bona_fide, attack, no_decision"),
        (200, "gave no JSON"),
        (405, "`service`"),
        (413, "client_max_body_size"),
        ({"status": 422, "detail": "There is no option 'a'."}, "422. There is no option 'a'."),
        ({"status": 422, "detail": [{"msg": "Field required"}]}, "Field required"),
    ],
)
def test_a_wrong_answer_ends_the_check_with_its_cause(page, back_end, answer, cause):
    requests = back_end(answer)
    page.get_by_text("Start camera").click()
    expect(page.get_by_role("status")).to_contain_text("The check failed")
    expect(page.locator("video")).to_be_hidden()
    assert (page.evaluate("[results, problems]"), len(requests)) == ([[], ["failed"]], 1)
    assert cause in page.evaluate("causes[0]")


def test_a_missing_group_is_asked_for_while_the_camera_runs(page, back_end):
    back_end({"status": 422, "code": "unknown_group"}, {"decision": "attack"})
    assert [own["decision"] for own in result_of(page)] == ["attack"]
    assert page.evaluate("problems") == ["group"]


def test_a_verdict_takes_new_words_of_either_shape_and_its_own_style(page, back_end):
    back_end({"decision": "attack"})
    page.add_style_tag(content="padlab-check::part(verdict attack) { color: rgb(1, 2, 3) }")
    expect(page.locator("#verdict")).to_have_css("color", "rgb(255, 255, 255)")
    result_of(page)
    page.evaluate("check.words = { attack: ['Nicht', 'echt'], looksCopied: '', start: undefined }")
    expect(page.get_by_role("status")).to_have_text("Nicht echt")
    expect(page.get_by_role("button")).to_have_text("Start camera")
    expect(page.locator("#verdict")).to_have_css("color", "rgb(1, 2, 3)")
    page.evaluate("check.stop(), check.words = { ready: 'Bereit' }")
    expect(page.get_by_role("status")).to_have_text("Bereit")


@pytest.mark.parametrize("is_allowed", [True, False])
def test_it_asks_only_for_a_permission_that_it_lacks(page, back_end, is_allowed):
    back_end()
    state = "granted" if is_allowed else "prompt"
    page.evaluate(
        """(state) => new Promise((resolve) => {
            navigator.permissions.query = async () => ({ state });
            navigator.mediaDevices.getUserMedia = () => new Promise(() => resolve());
            check.start();
        })""",
        state,
    )
    assert ("Choose Allow" in page.get_by_role("status").text_content()) != is_allowed


def test_a_frame_that_may_not_use_the_camera_is_told_so(browser, tmp_path):
    with static_site(tmp_path, "") as site, browser.new_page() as page:
        (tmp_path / "outer.html").write_text("""<iframe src="/" allow="camera 'none'"></iframe>""")
        page.goto(f"{site.address}/outer.html")
        page.frames[1].evaluate("check.start()")
        assert 'allow="camera"' in page.frames[1].evaluate("causes[0]")


def test_the_service_can_be_changed_while_the_camera_runs(page, back_end):
    requests = back_end(advice("no_face"))
    page.route("**/other/v1/check", lambda route: route.fulfill(json={"decision": "attack"}))
    page.get_by_text("Start camera").click()
    expect(page.get_by_role("status")).to_contain_text("No face was found")
    page.locator("padlab-check").evaluate("own => own.setAttribute('service', '/other')")
    expect(page.get_by_role("status")).to_contain_text("Not live")
    assert requests and page.evaluate("problems") == []


@needs_runtime
def test_it_does_not_ask_for_the_camera_while_the_detector_loads(page, back_end):
    back_end(model="detector.onnx")
    page.route("**/detector.onnx", lambda route: route.fulfill(body="A detector."))
    page.evaluate("() => { window.Worker = class { postMessage() { window.loading = true } } }")
    page.get_by_text("Start camera").click()
    page.wait_for_function("window.loading")
    expect(page.get_by_role("status")).to_have_text("Getting ready")
    expect(page.locator("video")).to_have_js_property("paused", False)


def test_a_finger_gets_the_back_camera_its_own_guide_and_large_frames(playwright, tmp_path):
    spy = """() => {
        const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = (asked) => open((window.asked = asked));
    }"""
    with (
        static_site(tmp_path, 'modality="finger"') as site,
        with_camera(playwright, [flat(0, 1920, 1080)] * 2, tmp_path) as browser,
    ):
        page, waiting = browser.new_page(), []
        page.route("**/v1/check*", lambda route: waiting.append(route))
        page.goto(site.address)
        page.evaluate(spy)
        expect(page.get_by_role("status")).to_contain_text("pad of one finger")
        with page.expect_request("**/v1/check*", timeout=90_000):
            page.get_by_role("button", name="Start camera").click()
        expect(page.locator("#finger")).to_be_visible()
        expect(page.locator("#face")).to_be_hidden()
        assert page.evaluate("asked.video.facingMode") == "environment"
        assert "mirrored" not in (page.locator("video").get_attribute("class") or "")
        waiting[0].fulfill(json={"decision": "bona_fide"})
        page.wait_for_function("results.length")
        size = "createImageBitmap(results[0].picture).then((own) => [own.width, own.height])"
        assert page.evaluate(size) == [1920, 1080]
