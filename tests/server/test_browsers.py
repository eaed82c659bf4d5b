"""The component in Chromium and in Firefox, behind an nginx with its stock settings."""

import time
from contextlib import ExitStack

import pytest
from chromium import CHROMIUM, click_start, follow_the_arrows, with_camera
from firefox import firefox_page
from local_servers import nginx
from playwright.sync_api import sync_playwright
from puppet import HOME, LIVE, Puppet, frame
from static_site import RUNTIMES, needs_runtime, write_site
from visits import TOKEN, Visit
from warmth import flat, png, score_of, write_warmth

import padlab

ISOLATED = """add_header Cross-Origin-Opener-Policy same-origin;
    add_header Cross-Origin-Embedder-Policy require-corp;"""
STATUS = "check.shadowRoot.getElementById('status').textContent"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    if request.param == "firefox":
        with firefox_page(folder) as page:
            yield page
    elif CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    else:
        with sync_playwright() as playwright, with_camera(playwright, [flat(9)] * 3, folder) as own:
            yield own.new_page()


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("portable")
    return padlab.export_portable(write_warmth(folder / "warmth"), folder / "detector.onnx").path


@pytest.fixture
def site(tmp_path, portable):
    """Starts nginx on a page with these attributes, and gives its address."""
    with ExitStack() as stack:

        def started(attributes='model="detector.onnx"', settings=""):
            write_site(tmp_path, attributes)
            (tmp_path / "detector.onnx").symlink_to(portable)
            (tmp_path / "warm.png").write_bytes(png(flat(12)))
            return stack.enter_context(nginx(tmp_path, f"root {tmp_path}; {settings}"))

        yield started


def behind(service):
    """The least that puts nginx in front of the service."""
    return f"location /v1/ {{ proxy_pass {str(service.base_url).rstrip('/')}; }}"


def outcome(page):
    """Wait for the first result or problem. Give the result's fields, or the problem's cause."""
    for _ in range(1200):
        if found := page.evaluate("causes[0] ?? (results[0] && { ...results[0], picture: null })"):
            return found
        time.sleep(0.1)
    pytest.fail(f"The component is stuck at: {page.evaluate(STATUS)}")


def check_the_warm_photo(page):
    page.evaluate("void fetch('warm.png').then(async (own) => check.checkFile(await own.blob()))")
    return outcome(page)


def judges_the_warm_photo(page):
    result = check_the_warm_photo(page)
    assert isinstance(result, dict), result
    assert result["score"] == pytest.approx(score_of(12), abs=1e-3)
    assert page.evaluate(STATUS).strip() == "Live"


def judges_the_camera(page):
    """Firefox's fake camera runs through the colours, so either verdict is right."""
    click_start(page)
    result = outcome(page)
    assert isinstance(result, dict), result
    headline = "Live" if result["score"] >= 0.5 else "Not live"
    assert page.evaluate(STATUS).startswith(headline)


@needs_runtime
def test_the_device_judges_the_camera_and_a_photo(page, site):
    page.goto(address := site())
    assert page.evaluate(
        f"fetch('{RUNTIMES}/ort.wasm.min.mjs').then((own) => own.headers.get('Content-Type'))"
    ) == ("application/octet-stream")
    judges_the_camera(page)
    page.goto(address)
    judges_the_warm_photo(page)


@needs_runtime
def test_the_bundled_runtime_needs_no_loader_beside_it(page, site):
    attributes = f'model="detector.onnx" runtime="{RUNTIMES}/ort.wasm.bundle.min.mjs"'
    page.goto(site(attributes, "location ~ threaded.mjs$ { return 404; }"))
    judges_the_warm_photo(page)


@needs_runtime
@pytest.mark.parametrize("has_type", [True, False])
def test_a_policy_against_blobs_needs_the_type_and_says_so(page, site, has_type):
    policy = "default-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; img-src blob: data:"
    typed = r"location ~ \.mjs$ { default_type text/javascript; }" * has_type
    page.goto(site(settings=f'add_header Content-Security-Policy "{policy}"; {typed}'))
    if has_type:
        judges_the_warm_photo(page)
    else:
        assert "text/javascript" in check_the_warm_photo(page)


@needs_runtime
def test_the_script_may_come_from_the_service_to_a_site_with_threads(page, site, start, tmp_path):
    # ONNX Runtime starts threads only on a machine with more than two cores.
    cores = "Object.defineProperty(navigator, 'hardwareConcurrency', { value: 4 });"
    address = site(settings=f"{ISOLATED} location ~ min.mjs$ {{ alias {tmp_path}/runtime.mjs; }}")
    runtime = (tmp_path / f".{RUNTIMES}/ort.wasm.min.mjs").read_bytes()
    (tmp_path / "runtime.mjs").write_bytes(cores.encode() + runtime)
    service, index = start(allowed_origins=[address]), tmp_path / "index.html"
    script = f'src="{service.base_url.join("/web/")}'
    index.write_text(index.read_text().replace('src="web/', script))
    (tmp_path / "web").unlink()
    page.goto(address)
    judges_the_warm_photo(page)
    assert page.evaluate("crossOriginIsolated")
    colour = "getComputedStyle(check.shadowRoot.getElementById('verdict')).backgroundColor"
    assert page.evaluate(colour) == "rgb(10, 125, 75)"


def test_the_service_judges_the_camera_and_a_photo(page, site, start):
    address = site('device="iPhone 15/Safari"', behind(start(token=TOKEN)))
    for judges in (judges_the_camera, judges_the_warm_photo):
        page.goto(address)
        page.evaluate("(token) => { check.token = token }", TOKEN)
        judges(page)


def test_the_limit_of_nginx_on_uploads_is_named(page, site, start):
    page.goto(site("", behind(start(token=TOKEN))))
    page.evaluate("void check.checkFile(new Blob([new Uint8Array(1_100_000)]))")
    assert "client_max_body_size" in outcome(page)
    assert page.evaluate("problems") == ["tooLarge"]


def test_a_person_who_follows_the_arrows_passes(page, site, start, puppet, clock, monkeypatch):
    find = puppet.locator.finder.find

    def find_and_tick(image):
        clock.time += 0.1  # The clock moves only with the frames, so a slow machine is never late.
        return find(image * (image > 20))  # A JPEG's faint ripples are not faces.

    monkeypatch.setattr(puppet.locator.finder, "find", find_and_tick)
    service = start(puppet, token=TOKEN)
    visit = Visit(service, clock, turns=1)
    page.goto(site("", behind(service)))
    page.evaluate("(opened) => { check.session = opened }", visit.opened)
    follow_the_arrows(page, Puppet(lambda turn, _: frame((HOME, turn, LIVE)), delay=0))
    assert (visit.report()["decision"], page.evaluate("problems")) == ("bona_fide", [])


@needs_runtime
def test_a_canvas_that_firefox_hides_is_named_and_never_judged(site, tmp_path_factory):
    resisting = {"privacy.resistFingerprinting": True}
    with firefox_page(tmp_path_factory.mktemp("profile"), resisting) as page:
        page.goto(address := site())
        click_start(page)
        assert "resistFingerprinting" in outcome(page)
        assert "Allow canvas data" in page.evaluate(STATUS)
        page.goto(address)
        assert "resistFingerprinting" in check_the_warm_photo(page)
        assert page.evaluate("[problems, results]") == [["canvasBlocked"], []]
