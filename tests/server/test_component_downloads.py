"""How the component gets its portable file from servers and networks that misbehave."""

import threading

import pytest
from chromium import fresh_page, needs_chromium, with_camera
from local_servers import eventually
from playwright.sync_api import expect, sync_playwright
from static_site import RUNTIMES, needs_runtime, static_site
from warmth import flat, png, write_warmth

import padlab

pytestmark = [needs_chromium, needs_runtime]
expect.set_options(timeout=90_000)
CHECK = "fetch('warm.png').then(async (own) => (await check.checkFile(await own.blob()))?.detector)"
# A stand-in for the worker, which calls each picture live and gives the file's text as its hash.
ECHO = """window.Worker = class {
    async postMessage({ id, model }) {
        this.detector ??= await model.text();
        const answer = { decision: "bona_fide", detector: this.detector };
        this.onmessage({ data: { id, answer } });
    }
    terminate() {}
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    with sync_playwright() as playwright, with_camera(playwright, [flat(9)], folder) as started:
        yield started


@pytest.fixture
def page(browser):
    with fresh_page(browser) as page:
        yield page


@pytest.fixture
def site(tmp_path):
    (tmp_path / "warm.png").write_bytes(png(flat(12)))
    with static_site(tmp_path) as started:
        yield started


@pytest.fixture
def echoing(page, site):
    """A page with no ONNX Runtime, for the tests that are only about the download."""
    page.add_init_script(ECHO)
    site.answers[f"{RUNTIMES}/ort.wasm.min.mjs"] = lambda request: send(request, b"")
    return page


def send(request, content, headers=None, status=200):
    request.send_response(status)
    for pair in (headers or {}).items():
        request.send_header(*pair)
    request.end_headers()
    if request.command == "GET":
        request.wfile.write(content)


def visit(page, site):
    page.goto(site.address)
    return page.evaluate(CHECK)


@pytest.mark.parametrize(
    ("head_status", "header", "values"),
    [
        (200, "ETag", ['"1"', '"2"']),
        (405, "ETag", ['"1"', '"2"']),
        (403, "Last-Modified", ["Mon, 02 Feb 2026 10:00:00 GMT", "Tue, 03 Feb 2026 10:00:00 GMT"]),
        (501, "Last-Modified", ["Tue, 01 Jan 1980 00:00:01 GMT"] * 2),
        (200, "Cache-Control", ["max-age=9999"] * 2),
    ],
)
def test_a_replaced_detector_reaches_a_returning_visitor(
    echoing, site, head_status, header, values
):
    def serve(content, value):
        site.answers["/detector.onnx"] = lambda request: send(
            request, content, {header: value}, head_status if request.command == "HEAD" else 200
        )

    serve(b"old", values[0])
    assert visit(echoing, site) == "old"
    serve(b"new", values[1])
    assert visit(echoing, site) == "new"
    # Only a server that names each version can spare the visitor the download.
    serve(b"unseen", values[1])
    assert visit(echoing, site) == ("new" if values[0] != values[1] else "unseen")


def test_the_cached_detector_outlasts_an_outage_but_not_its_withdrawal(echoing, site):
    for status, expected in ((200, "first"), (503, "first"), (404, None)):
        site.answers["/detector.onnx"] = lambda own, status=status: send(
            own, b"first", {"ETag": '"1"'}, status
        )
        assert visit(echoing, site) == expected
    assert "/detector.onnx answered 404" in echoing.evaluate("causes[0]")


@pytest.mark.parametrize(
    ("stalls", "headers", "words", "problems"),
    [
        (2, {"Content-Length": "5000000"}, "50% downloaded", []),
        (3, {}, "2 MB of the detector", ["notDownloaded"]),
    ],
)
def test_a_stalled_download_shows_its_progress_and_is_tried_three_times(
    echoing, site, stalls, headers, words, problems
):
    page, tries, ended = echoing, [], threading.Event()

    def stall(request):
        tries.append(request)
        send(request, bytes(2_600_000 if len(tries) <= stalls else 5_000_000), headers)
        if len(tries) <= stalls:
            ended.wait(120)

    def has_ended():
        page.clock.fast_forward(1000 if len(tries) <= stalls else 0)  # only while it stalls
        return page.evaluate("results.length + problems.length")

    site.answers["/detector.onnx"] = stall
    page.clock.install()
    page.goto(site.address)
    page.evaluate(f"void {CHECK}")
    try:
        expect(page.get_by_role("status")).to_contain_text(words)
        assert page.locator("progress").evaluate("own => own.position > 0") == bool(headers)
        eventually(has_ended)
    finally:
        ended.set()
    assert (len(tries), page.evaluate("problems")) == (3, problems)
    if problems:
        assert "No data came" in page.evaluate("causes[0]")
        expect(page.get_by_role("status")).to_contain_text("Check that you are online")
        assert len(page.evaluate(CHECK)) == 5_000_000


@pytest.mark.parametrize(
    ("path", "content", "status", "cause"),
    [
        ("/detector.onnx", b"<!doctype html>", 200, "/detector.onnx answered with a web page"),
        ("/detector.onnx", b"\x08\x08", 200, "--portable"),
        (f"{RUNTIMES}/ort.wasm.min.mjs", b"", 404, "ort.wasm.min.mjs answered 404"),
        (f"{RUNTIMES}/ort-wasm-simd-threaded.wasm", b"", 403, "threaded.wasm answered 403"),
        ("/web/worker.js", b"", 404, "worker.js could not be started"),
    ],
)
def test_a_fault_of_the_site_is_named_and_not_blamed_on_the_network(
    page, site, tmp_path, path, content, status, cause
):
    logged = []
    page.on("console", lambda message: logged.append(message.text))
    (tmp_path / "detector.onnx").write_text("Never opened.")
    site.answers[path] = lambda request: send(request, content, status=status)
    assert visit(page, site) is None
    assert page.evaluate("problems") == ["notLoaded"]
    assert cause in page.evaluate("causes[0]") and any(cause in line for line in logged)
    expect(page.get_by_role("status")).to_contain_text("tell whoever runs this site")


def test_a_check_goes_on_with_the_model_that_is_named_while_it_loads(page, site, tmp_path):
    detector = write_warmth(tmp_path / "warmth")
    padlab.export_portable(detector, tmp_path / "other.onnx")
    page.route("**/detector.onnx", lambda route: None)
    page.goto(site.address)
    with page.expect_request("**/detector.onnx"):
        page.evaluate(f"void (window.checked = {CHECK})")
    page.evaluate("check.setAttribute('model', 'other.onnx')")
    assert page.evaluate("checked") == padlab.Detector.load(detector).sha256
    asked = len(site.requests)
    page.evaluate("check.setAttribute('model', 'other.onnx'), check.setAttribute('service', '/a')")
    assert page.evaluate(CHECK) and page.evaluate("problems") == []
    assert {path for _, path in site.requests[asked:]} <= {"/warm.png"}
