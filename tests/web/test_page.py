"""The live page in Chromium."""

import re
import shutil
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import town
from tests.support.service import Service, wait_until
from tests.support.web import web_server
from whenwhere.messages.inputs import CheckIn

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails its test on a script error, or on anything that the page's own security policy had to block."""
    page, errors = browser.new_page(viewport={"width": 1200, "height": 800}, reduced_motion="reduce"), []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    page.close()
    assert not errors


@contextmanager
def other_site():
    """Answers everything with an empty page, and notes the paths."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", paths
        finally:
            server.shutdown()


def open_town(page, server):
    page.goto(server.url)
    expect(page.locator("#open")).to_have_text("1 open")
    expect(page.locator("#scale")).to_have_text("500 m")


def search(page, user):
    page.keyboard.press("/")
    page.keyboard.insert_text(user)
    page.keyboard.press("Enter")


def map_centre(page):
    box = page.locator("#marks").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_replay_is_shown_in_stream_time_with_no_outside_request(page, worker):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    open_town(page, worker)
    expect(page.locator("#clock")).to_have_text("Stream timeMon 8 Apr 2024, 17:00 UTC")
    expect(page.locator("#totals")).to_contain_text(f"check-ins{len(town.check_ins())}")
    expect(page.locator("#flow")).to_contain_text("lag 0")
    accuracy = worker.get("/api/status")["accuracy"]["accuracy_at_1"]
    expect(page.locator("#accuracy")).to_contain_text(f"At the first place{accuracy:.0%}")
    assert len(requests) > 10
    assert all(url.startswith(worker.url) for url in requests)


def test_the_person_view_shows_the_apis_answer_in_local_time(page, worker):
    prediction = worker.get("/api/person", user_id="ann", now="stream")["prediction"]
    open_town(page, worker)
    search(page, "ann")
    expect(page.locator("#when")).to_contain_text(f"within a day{prediction['when']['within']['24h']:.0%}")
    expect(page.locator("#timeline")).to_contain_text("Last met Mon 8 Apr, 13:06")
    expect(page.locator("#timeline .past")).to_have_count(20)
    expect(page.locator("#where .row")).to_have_count(len(prediction["where"]))
    expect(page.locator("#predictability")).to_contain_text("Best possible")
    page.fill("#ahead", "14")
    expect(page.locator("#ahead-time")).to_have_text("Tue 9 Apr, 09:00")
    expect(page.locator("#whereabouts")).to_contain_text("48.87")
    page.click("#with a")
    expect(page.locator("#who")).to_have_text("bob")
    page.keyboard.press("Escape")
    expect(page.locator("#overview")).to_be_visible()


def test_people_without_a_prediction_or_any_state_get_a_reason(page, worker):
    page.goto(f"{worker.url}#person=loner")
    expect(page.locator("#when")).to_contain_text("have not met a friend yet")
    search(page, "nobody")
    expect(page.locator("#about")).to_contain_text("Nothing is stored")
    expect(page.locator("#details")).to_be_hidden()


def test_ids_stay_text(page, worker):
    open_town(page, worker)
    expect(page.locator("#check-ins")).to_contain_text(town.MARKUP)
    for user in town.ODD_IDS:
        search(page, user)
        page.locator("#who").filter(has_text=re.compile(f"^{re.escape(user)}$".replace("/", r"\/"))).wait_for()
        expect(page.locator("#about")).to_contain_text("1 check-in · 1 meeting")
    assert page.locator("main img").count() == 0


def test_the_map_zooms_pans_and_opens_what_is_clicked(page, worker):
    open_town(page, worker)
    page.click("#meetings .badge")
    expect(page.locator("#scale")).to_have_text("200 m")
    x, y = map_centre(page)
    page.mouse.move(x, y)
    expect(page.locator("#tooltip")).to_contain_text("and 6 more")
    page.mouse.down()
    page.mouse.move(x + 150, y + 90, steps=3)
    page.mouse.up()
    page.mouse.wheel(0, -250)
    expect(page.locator("#scale")).to_have_text("100 m")
    page.mouse.move(x, y)
    expect(page.locator("#tooltip")).to_be_hidden()
    page.mouse.click(x + 150, y + 90)
    expect(page.locator("#who")).to_have_text("a/b")
    page.click(".back")
    page.click("#zoom-out")
    page.click("#fit")
    expect(page.locator("#scale")).to_have_text("500 m")


def test_the_map_follows_keys_and_a_pinch(page, worker):
    open_town(page, worker)
    page.press("#marks", "-")
    expect(page.locator("#scale")).to_have_text("1 km")
    (x, y), screen = map_centre(page), page.context.new_cdp_session(page)
    for step, apart in ("touchStart", 25), ("touchMove", 100), ("touchMove", 200):
        fingers = [{"x": x - apart, "y": y, "id": 0}, {"x": x + apart, "y": y, "id": 1}]
        screen.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": fingers})
    expect(page.locator("#scale")).to_have_text("200 m")


@pytest.mark.parametrize("fragment", ["", "#person=ann", f"#person={quote(town.MARKUP)}"])
def test_a_phone_needs_no_sideways_scrolling(page, worker, fragment):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(worker.url + fragment)
    page.locator("#where .row" if fragment else "#meetings .row").first.wait_for()
    widths = "[document.documentElement, ...document.querySelectorAll('aside')].map(box => box.scrollWidth)"
    assert max(page.evaluate(widths)) == 340


def test_an_empty_service_fills_up_live_around_the_world(page, kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path, partitions=1) as service:
        service.start_worker().wait_ready()
        with web_server(service.settings) as server:
            page.goto(server.url)
            expect(page.locator("#empty")).to_be_visible()
            cities = {"a": town.CAFE, "b": town.CAFE, "c": (35.7, 139.7), "d": (37.8, -122.4)}
            service.pour([CheckIn(time.time(), user, *at) for user, at in cities.items()], [("a", "b")])
            expect(page.locator("#open")).to_have_text("1 open")
            expect(page.locator("#empty")).to_be_hidden()
            expect(page.locator("#mode")).to_have_text("Live")
            expect(page.locator("#source")).to_contain_text("Land from")
        expect(page.locator("#trouble")).to_contain_text("does not answer")
        with web_server(service.settings | {"web_port": server.port}):
            expect(page.locator("#trouble")).to_be_hidden()


def test_the_page_asks_for_the_token(page, serve):
    with serve(web_host="0.0.0.0", web_token="sésame 开") as server:
        page.goto(server.url)
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#wrong-token")).to_be_visible()
        page.fill("#token", "sésame 开")
        page.keyboard.press("Enter")
        expect(page.locator("#open")).to_have_text("1 open")
        expect(page.locator("#sign-in")).to_be_hidden()
    with serve(web_host="0.0.0.0") as server:
        page.goto(server.url)
        expect(page.locator("#trouble")).to_contain_text("WHENWHERE_WEB_TOKEN")


def test_tiles_come_from_the_operators_server(page, serve):
    with other_site() as (origin, paths), serve(tile_url=origin + "/{z}/{x}/{y}.png") as server:
        open_town(page, server)
        # The tile of central Paris in OpenStreetMap's numbering.
        wait_until(lambda: "/14/8298/5636.png" in paths, "the tile")


def test_a_page_on_another_origin_can_neither_read_nor_frame(browser, worker):
    with other_site() as (origin, _), browser.new_page() as page:
        page.goto(origin)
        read = "([url, mode]) => fetch(url, { mode }).then(() => 'loaded', () => 'blocked')"
        assert page.evaluate(read, [origin, "cors"]) == "loaded"
        for mode in "cors", "no-cors":
            assert page.evaluate(read, [f"{worker.url}api/person?user_id=ann", mode]) == "blocked"
        page.set_content(f'<iframe src="{worker.url}"></iframe>')
        assert page.frames[1].locator("#map").count() == 0
