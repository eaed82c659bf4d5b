"""A service with no token must not be opened to the world by a proxy."""

import re
from pathlib import Path

import httpx
import pytest
from local_servers import nginx
from warmth import flat, png

TOKEN = "0123456789abcdef"
NEWER = "proxy_http_version 1.1;"
SETUPS = {
    "old": "proxy_http_version 1.0;",
    "forwarded": f"{NEWER} proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;",
    "real": f"{NEWER} proxy_set_header X-Real-IP $remote_addr;",
    "host": f"{NEWER} proxy_set_header Host pad.example;",
    "silent": NEWER,
}


def statuses_through_nginx(folder, service, headers):
    target = str(service.base_url).rstrip("/")
    locations = (f"location /{name}/ {{ proxy_pass {target}/; {SETUPS[name]} }}" for name in SETUPS)
    with (
        nginx(folder, "".join(locations)) as address,
        httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client,
    ):
        return {n: client.post(f"/{n}/v1/check", content=png(flat(9))).status_code for n in SETUPS}


def test_without_a_token_nginx_is_refused_unless_it_leaves_no_sign(start, tmp_path):
    statuses = statuses_through_nginx(tmp_path, start(), {})
    assert statuses == {"old": 403, "forwarded": 403, "real": 403, "host": 403, "silent": 200}


def test_with_a_token_only_the_token_matters(start, tmp_path):
    service, bearer = start(token=TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    assert set(statuses_through_nginx(tmp_path, service, bearer).values()) == {200}
    assert set(statuses_through_nginx(tmp_path, service, {}).values()) == {401}


def test_the_manuals_settings_for_nginx_take_a_large_photo(start, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/deploying.md").read_text(encoding="utf-8")
    [settings] = re.findall(r"```nginx\n(.*?)```", manual, re.DOTALL)
    settings = settings.replace(":8000", f":{start(token=TOKEN).base_url.port}")
    photo, bearer = png(flat(9)) + bytes(5_000_000), {"Authorization": f"Bearer {TOKEN}"}
    with nginx(tmp_path, settings) as address, httpx.Client(trust_env=False, timeout=60) as client:
        answer = client.post(f"{address}/v1/check", content=photo, headers=bearer)
    assert answer.json()["decision"] == "bona_fide"


@pytest.mark.parametrize("path", ["/v1/detector", "/metrics"])
def test_the_header_that_shows_a_proxy_is_named(start, path):
    client = start()
    for name in (
        "Forwarded",
        "Via",
        "X-Forwarded-Host",
        "X-Forwarded-Proto",
        "X-Original-URI",
        "CF-Connecting-IP",
        "True-Client-IP",
        "X-Azure-ClientIP",
        "X-Envoy-External-Address",
        "CDN-Loop",
    ):
        answer = client.get(path, headers={name: "127.0.0.1"})
        assert (answer.status_code, name.lower() in answer.json()["detail"]) == (403, True)
    assert client.get(path, headers={"X-Request-ID": "1", "X-Trivia": "1"}).status_code == 200
