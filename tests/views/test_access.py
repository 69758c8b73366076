import http.client
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.views.made_up import AWKWARD_NAMES
from tests.views.plant import running_plant
from twin.service.desks.status import Health

TOKEN = "correct-horse-battery"
DATA = [
    ("GET", "/api/fleet"),
    ("GET", "/api/asset?name=broken"),
    ("GET", "/api/scores?name=broken&seconds=60"),
    ("GET", "/api/alarms"),
    ("GET", "/metrics"),
    ("POST", "/api/acknowledge?id=1&by=a"),
    ("POST", "/api/replay/alarm?id=1"),
    ("POST", "/api/replay/upload?asset=broken&name=a.csv"),
]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, rod_model_path):
    with running_plant(tmp_path_factory.mktemp("store"), rod_model_path, ["broken"], token=TOKEN) as running:
        yield running


CLIENT = httpx.Client(trust_env=False, timeout=60, limits=httpx.Limits(max_keepalive_connections=0))


def ask(plant, method, path, headers=None):
    return CLIENT.request(method, plant.url + path, headers=headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8350"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_and_rebound_names_are_refused(plant, headers):
    assert {ask(plant, method, path, headers).status_code for method, path in DATA} == {403}


@pytest.mark.parametrize("host", ["localhost:9", "LOCALHOST", "[::1]:8350", "127.0.0.1"])
def test_this_machines_names_are_served_on_any_forwarded_port(plant, host):
    assert ask(plant, "GET", "/api/fleet", {"Host": host}).status_code == 200


def test_a_page_of_another_site_can_neither_read_nor_acknowledge_nor_frame(page, plant, stub):
    (alarm,) = plant.desk.alarms("broken")
    stub.content_type, stub.answer = (
        "text/html",
        lambda request: (200, f'<iframe src="{plant.url}"></iframe>'),
    )
    page.goto(stub.url)
    assert page.frame_locator("iframe").locator("nav").count() == 0
    attempt = "([url, options]) => fetch(url, options).then(() => 'answered', () => 'blocked')"
    assert page.evaluate(attempt, [f"{plant.url}/api/alarms", {}]) == "blocked"
    page.evaluate(
        attempt, [f"{plant.url}/api/acknowledge?id={alarm.id}&by=a", {"method": "POST", "mode": "no-cors"}]
    )
    assert plant.desk.alarm(alarm.id).state == "firing"


@pytest.mark.parametrize("given", [None, "Bearer", "Bearer wrong", f"Bearer {TOKEN}x", TOKEN])
def test_without_the_token_nothing_is_shown(guarded, given):
    answers = [ask(guarded, *each, given and {"Authorization": given}) for each in [*DATA, ("GET", "/")]]
    assert {answer.status_code for answer in answers} == {401}
    assert not any("broken" in answer.text or TOKEN in answer.text for answer in answers)


def test_with_the_token_any_host_name_is_served(guarded):
    headers = {"Authorization": f"Bearer {TOKEN}", "Host": "twin.plant.example"}
    answers = [
        ask(guarded, method, path, headers) for method, path in [*DATA, ("GET", "/")] if method == "GET"
    ]
    assert {answer.status_code for answer in answers} == {200}
    assert not any(TOKEN in answer.text for answer in answers)


def test_signing_in(page, guarded):
    page.goto(guarded.url)
    for token, shown in (("wrong", "That token was refused."), (TOKEN, "broken")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text(shown)).to_be_visible()
    page.reload()
    expect(page.get_by_text("broken")).to_be_visible()
    assert TOKEN not in page.url + page.content()
    assert not page.context.cookies()


def test_health_needs_no_token_and_fails_when_the_monitor_does(guarded, monkeypatch):
    assert ask(guarded, "GET", "/healthz").json() == {"ok": True, "broker_connected": True, "problems": []}
    monkeypatch.setattr(guarded.desk, "health", lambda: Health(False, False, ("no broker",)))
    assert ask(guarded, "GET", "/healthz").status_code == 503


def test_metrics_parse_and_name_every_asset(plant):
    families = text_string_to_metric_families(ask(plant, "GET", "/metrics").text)
    assert {sample.labels.get("asset") for family in families for sample in family.samples} >= set(
        AWKWARD_NAMES
    )


@pytest.mark.parametrize(
    ("method", "path", "status", "told"),
    [
        ("GET", "/api/asset?name=nobody", 404, "nobody"),
        ("GET", "/api/asset?name=sound&span=3", 422, "span"),
        ("POST", "/api/acknowledge?id=nothing&by=a", 400, "nothing"),
        ("POST", "/api/acknowledge?id=1&by=%20", 422, "by"),
        ("GET", "/api/acknowledge?id=1&by=a", 405, "Method"),
        ("POST", "/api/replay/upload?asset=sound&name=../../empty.csv", 400, '"_.._empty.csv: '),
    ],
)
def test_bad_requests_name_their_fault(plant, method, path, status, told):
    answer = ask(plant, method, path)
    assert (answer.status_code, told in answer.text) == (status, True), answer.text


def test_an_upload_past_the_limit_is_refused_before_it_is_read(plant):
    connection = http.client.HTTPConnection(urlsplit(plant.url).netloc, timeout=60)
    connection.request(
        "POST", "/api/replay/upload?asset=sound&name=a.csv", headers={"Content-Length": str(2**31)}
    )
    assert connection.getresponse().status == 413
    connection.close()
