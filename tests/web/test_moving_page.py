"""The live page in Chromium, while check-ins arrive."""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.support import town
from tests.support.browser import PHONE, address
from tests.support.service import Service
from tests.support.web import web_server
from whenwhere.messages.inputs import CheckIn

AUSTIN, TOKYO, SUVA, APIA = (30.2669, -97.7428), (35.68, 139.7), (-18.14, 178.44), (-13.83, -171.76)
HOUR = 3600


@pytest.fixture
def live(kafka, redis_server, tmp_path):
    """An empty service with a worker."""
    with Service(kafka.address, redis_server.url, tmp_path, partitions=1, places="venues") as service:
        service.start_worker(settle_s=0).wait_ready()
        yield service


@pytest.fixture
def server(live):
    with web_server(live.settings) as server:
        yield server


def meet(service, name, when, where, **venue):
    """Three friends, which are enough to move stream time."""
    a, b, c = people = [f"{name}{number}" for number in (1, 2, 3)]
    service.pour([], [(a, b), (b, c)])
    service.wait_done()
    service.pour([CheckIn(when, user, *where, **venue) for user in people])
    service.wait_done()


def test_the_header_says_how_fresh_the_stream_is(page, live):
    with web_server(live.settings) as server:
        page.goto(server.url)
        expect(page.locator("#empty")).to_be_visible()
        expect(page.locator("#mode")).to_have_text("Waiting for check-ins")
        meet(live, "a", time.time() - 12 * HOUR, AUSTIN)
        expect(page.locator("#empty")).to_be_hidden()
        expect(page.locator("#mode")).to_have_text("Last check-in 12 h ago")
        expect(page.locator("#meetings .row")).to_contain_text("12 h ago")
        live.pour([CheckIn(time.time(), "a1", *TOKYO)])
        expect(page.locator("#mode")).to_have_text("Live")
    expect(page.locator("#trouble")).to_contain_text("does not answer")
    with web_server(live.settings | {"web_port": server.port}):
        expect(page.locator("#trouble")).to_be_hidden()
        live.workers[0].stop()
        page.clock.set_system_time(time.time() + 2 * HOUR)
        live.pour([CheckIn(time.time(), "a2", *TOKYO)])
        expect(page.locator("#mode")).to_have_text("Running 2 h behind")


def test_rows_and_the_focus_stay_put_until_new_meetings_are_asked_for(page, live, server):
    start, rows = town.END, page.locator("#meetings .row")
    for number in range(5):
        meet(live, f"old{number}-", start + number, AUSTIN)
    page.set_viewport_size(PHONE)
    page.goto(server.url)
    expect(rows).to_have_count(5)
    rows.nth(1).focus()
    aimed_at, box = rows.nth(1).get_attribute("href"), rows.nth(1).bounding_box()
    meet(live, "new", start + 5 * HOUR, AUSTIN)
    expect(page.locator("#meetings h2 button")).to_have_text("Show 1 new")
    expect(rows.nth(1)).to_contain_text("5 h ago")
    expect(rows.nth(1)).to_be_focused()
    page.touchscreen.tap(box["x"] + 100, box["y"] + 20)
    expect(page.locator("#members bdi")).to_have_text(["old3-1", "old3-2", "old3-3"])
    assert page.url.endswith(aimed_at)
    page.go_back()
    page.tap("#meetings h2 button")
    expect(rows.first).to_contain_text("new1")


def test_a_pause_holds_the_map_and_a_window_is_held_without_one(page, live, server):
    meet(live, "a", town.END, AUSTIN)
    page.goto(f"{server.url}#person=a1")
    page.click("text=Tomorrow evening")
    expect(page.locator("#zone")).to_have_text("Austin time, UTC−5")
    expect(page.locator("#when")).to_contain_text("Tue 9 Apr, 18:00 to 00:00")
    chosen = address(page)
    page.click("#pause")
    expect(page.locator("#mode")).to_have_text("Paused")
    meet(live, "a", town.END + 24 * HOUR, TOKYO)
    for _ in range(3):
        page.wait_for_event("requestfinished", lambda request: "api/status" in request.url)
    expect(page.locator("#now")).to_have_text("Mon 8 Apr 2024, 12:00 UTC−5")
    expect(page.locator("#about")).to_contain_text("1 meeting")
    expect(page.locator(".pin .meeting")).to_be_in_viewport()
    page.click("text=Resume")
    expect(page.locator("#zone")).to_have_text("Tokyo time, UTC+9")
    expect(page.locator("#when")).to_contain_text("Wed 10 Apr, 08:00 to 14:00")
    assert address(page) == chosen


def test_a_venues_name_is_shown_as_text_on_the_map_and_in_every_panel(page, live, server):
    name = town.MARKUP + "ש" * 200
    meet(live, "a", town.END, AUSTIN, venue_id="v", venue_name=name, venue_category="<b>bar")
    page.set_viewport_size(PHONE)
    page.goto(server.url)
    expect(page.locator(".label.venue")).to_have_text(name)
    expect(page.locator("#check-ins .row").first).to_contain_text(name)
    page.hover(".pin .meeting")
    expect(page.locator(".leaflet-tooltip")).to_contain_text(name)
    page.click("#meetings .row")
    expect(page.locator("#venue")).to_have_text(name)
    expect(page.locator("#held")).to_contain_text("<b>bar · Austin")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.click("#members .row")
    page.click("text=Weekend")
    for part in "#about", "#where", "#whereabouts":
        expect(page.locator(part)).to_contain_text(name)
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_both_sides_of_the_date_line_are_in_one_view(page, live, server):
    meet(live, "a", town.END, SUVA)
    meet(live, "b", town.END + 60, APIA)
    page.goto(server.url)
    expect(page.locator("#meetings .row")).to_have_count(2)
    for city in "Suva", "Apia":
        expect(page.locator(".label.city", has_text=city)).to_be_in_viewport()
    page.click("#meetings .row")
    expect(page.locator("#held")).to_contain_text("Tue 9 Apr, 06:01")


def test_an_erased_person_leaves_the_recent_meetings_and_the_open_page(page, live, server):
    meet(live, "gone", town.END, AUSTIN)
    meet(live, "kept", town.END + 9 * HOUR, AUSTIN)
    page.goto(server.url)
    expect(page.locator("#meetings")).to_contain_text("gone2")
    assert live.command("forget", "gone2").stdout == "Erased.\n"
    expect(page.locator("#meetings .row")).to_have_text([re.compile("kept1")])
    assert "gone" not in server.ask("/api/meetings/recent.geojson").text
    assert "gone2" in str(live.messages("meetings"))
