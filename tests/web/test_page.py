"""The live page in Chromium, on a town in Paris whose stream has stopped."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support import town
from tests.support.browser import PHONE, address, other_site, search
from tests.support.servers import free_port
from tests.support.service import wait_until
from whenwhere.messages.outputs import iso

SCALE = ".leaflet-control-scale"
AT_THE_CAFE = "#map=16/48.85300/2.34990"


def open_town(page, server, fragment=""):
    page.goto(server.url + fragment)
    expect(page.locator("#cities .row")).to_have_text(f"Paris{town.DAYS + 2}")
    expect(page.locator("#district")).to_contain_text("Paris")


def map_centre(page):
    box = page.locator("#canvas").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def wait_for_zoom(page, zoom):
    expect(page).to_have_url(re.compile(f"map={zoom}/"))


def test_a_replay_is_shown_in_stream_time_with_no_outside_request(page, worker):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    open_town(page, worker)
    expect(page.locator("#mode")).to_have_text(re.compile(r"Stream \d+ years behind"))
    expect(page.locator("#now")).to_have_text("Mon 8 Apr 2024, 19:00 UTC+2")
    expect(page.locator("#totals")).to_contain_text(f"check-ins{len(town.check_ins())}")
    expect(page.locator("#flow")).to_contain_text("lag 0")
    accuracy = worker.get("/api/status")["accuracy"]["accuracy_at_1"]
    expect(page.locator("#accuracy")).to_contain_text(f"At the first place{accuracy:.0%}")
    assert len(requests) > 10
    assert all(url.startswith(worker.url) for url in requests)


def test_the_map_and_the_lists_name_their_places(page, worker):
    open_town(page, worker)
    expect(page.locator(".label", has_text="Folie Méricourt")).to_be_visible()
    expect(page.locator("#meetings .row").first).to_contain_text("Paris, 1.2 km SW")
    expect(page.locator("#credit")).to_contain_text("GeoNames, CC BY")
    page.goto(f"{worker.url}#map=4/48/10")
    expect(page.locator(".label.city")).to_have_text("Paris")
    expect(page.locator(".label.town", has_text="Berlin")).to_be_visible()
    expect(page.locator("#now")).to_have_text("Mon 8 Apr 2024, 17:00 UTC")


def test_the_person_view_shows_the_apis_answer_in_local_time(page, worker):
    prediction = worker.get("/api/person", user_id="ann", now="stream")["prediction"]
    open_town(page, worker)
    search(page, "ann")
    expect(page.locator("#when")).to_contain_text(f"within a day{prediction['when']['within']['24h']:.0%}")
    expect(page.locator("#zone")).to_have_text("Paris time, UTC+2")
    expect(page.locator("#timeline")).to_contain_text("Last met Mon 8 Apr, 13:06")
    expect(page.locator("#timeline .past")).to_have_count(20)
    expect(page.locator("#where .row")).to_have_count(len(prediction["where"]))
    expect(page.locator("#predictability")).to_contain_text("Best possible")
    page.click("#with a")
    expect(page.locator("#who")).to_have_text("bob")
    page.keyboard.press("Escape")
    expect(page.locator("#overview")).to_be_visible()


def test_a_window_and_a_friend_are_answered_by_the_api_and_kept_in_the_address(page, worker):
    def expect_the_apis_chance(start_h, end_h, **friend):
        window = {"from": town.at(town.DAYS + 1, start_h), "to": town.at(town.DAYS + 1, end_h)}
        chance = worker.get("/api/forecast", user_id="ann", **window, **friend)["probability"]
        expect(page.locator("#when .headline")).to_contain_text(f"{chance:.0%} chance")

    page.goto(f"{worker.url}#person=ann")
    page.click("text=Tomorrow evening")
    expect(page.locator("#when")).to_contain_text("Tue 9 Apr, 18:00 to 00:00")
    expect_the_apis_chance(18, 24)
    page.fill("#from", "2024-04-09T12:00")
    page.fill("#to", "2024-04-09T14:00")
    page.select_option("#friend", "bob")
    expect(page.locator("#when")).to_contain_text("that they meet bobTue 9 Apr, 12:00 to 14:00")
    chosen = {"person": "ann", "friend": "bob", "from": "2024-04-09T12:00+02:00", "to": "2024-04-09T14:00+02:00"}
    assert address(page) == chosen
    page.reload()
    expect_the_apis_chance(12, 14, friend_id="bob")
    expect(page.locator("#friend")).to_have_value("bob")
    expect(page.locator("#from")).to_have_value("2024-04-09T12:00")
    expect(page.locator("#whereabouts")).to_contain_text("Paris, 0.2 km S")
    page.click("text=Next meeting")
    expect(page.locator("#when")).to_contain_text("within a day")
    assert address(page) == {"person": "ann"}


def test_a_typed_time_is_on_the_places_clock_across_a_clock_change(page, worker):
    page.goto(f"{worker.url}#person=ann")
    page.fill("#from", "2024-10-27T01:00")
    expect(page.locator("#to")).to_have_value("2024-10-27T03:00")
    assert address(page)["to"] == "2024-10-27T03:00+01:00"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (f"from={iso(town.END - 7200)}&to={iso(town.END - 3600)}", "This window has passed"),
        (f"from={iso(town.END + 7200)}&to={iso(town.END + 3600)}", "must end after it starts"),
        ("from=2030-01-01T00:00Z&to=2030-01-02T00:00Z", "within a year"),
        (f"from={iso(town.END)}&to={iso(town.END + 3600)}&friend=7", "not friends"),
        ("from=Friday&to=%&map=x/1e9/y", "within a day"),
    ],
)
def test_a_window_that_cannot_be_answered_says_why(page, worker, fields, words):
    page.goto(f"{worker.url}#person=ann&{fields}")
    expect(page.locator("#when")).to_contain_text(words)


def test_a_routine_is_shown_and_leads_to_its_next_turn(page, worker):
    page.goto(f"{worker.url}#person=ann")
    expect(page.locator("#routines .row")).to_contain_text("Every day at 13:06")
    page.click("#routines .row")
    expect(page.locator("#when")).to_contain_text("Tue 9 Apr, 11:06 to 15:06")


def test_people_without_a_prediction_or_any_state_get_a_reason(page, worker):
    page.goto(f"{worker.url}#person=loner")
    expect(page.locator("#when")).to_contain_text("have not met a friend yet")
    search(page, "nobody")
    expect(page.locator("#about")).to_contain_text("Nothing is stored")
    expect(page.locator("#details")).to_be_hidden()


def test_a_stray_space_is_dropped_from_an_id_that_is_not_stored_with_it(page, worker):
    open_town(page, worker)
    search(page, "ann ")
    expect(page.locator("#about")).to_contain_text("29 meetings")
    assert address(page) == {"person": "ann"}


def test_ids_stay_text(page, worker):
    open_town(page, worker)
    expect(page.locator("#check-ins")).to_contain_text(town.MARKUP)
    for user in town.ODD_IDS:
        search(page, user)
        page.locator("#who").filter(has_text=re.compile(f"^{re.escape(user)}$".replace("/", r"\/"))).wait_for()
        expect(page.locator("#about")).to_contain_text("1 check-in · 1 meeting")
    assert page.locator("main img").count() == 0


def test_no_string_can_become_markup(page, worker):
    open_town(page, worker)
    assert page.evaluate("trustedTypes.defaultPolicy.createHTML('<b>').toString()") == ""


def test_a_meeting_opens_with_all_its_members_from_the_map_and_from_the_list(page, worker):
    open_town(page, worker)
    page.hover(".pin .meeting")
    expect(page.locator(".leaflet-tooltip")).to_contain_text("and 8 more")
    page.click(".pin .meeting")
    expect(page.locator("#held")).to_contain_text("Still open")
    assert page.locator("#members bdi").all_text_contents() == town.ODD_IDS
    page.go_back()
    page.click("#meetings .row >> nth=1")
    page.reload()
    expect(page.locator("#held")).to_contain_text("Mon 8 Apr, 13:00 to 14:33")
    page.click("#members >> text=bob")
    expect(page.locator("#who")).to_have_text("bob")
    page.goto(f"{worker.url}#meeting=other")
    expect(page.locator("#held")).to_contain_text("not among the latest")


def test_a_meeting_that_is_over_opens_though_a_check_in_lies_on_it(page, worker):
    open_town(page, worker, AT_THE_CAFE)
    expect(page.locator("#check-ins")).to_contain_text("third")
    page.mouse.click(*map_centre(page))
    expect(page.locator("#held")).to_contain_text("Mon 8 Apr, 13:00")


def test_the_lists_follow_the_view_and_a_city_leads_to_its_meetings(page, worker):
    page.goto(f"{worker.url}#map=6/40/-100")
    expect(page.locator("#meetings")).to_contain_text("No recent meetings here")
    page.click("#cities .row")
    expect(page.locator("#meetings .row")).to_have_count(5)
    page.click("#meetings .more")
    expect(page.locator("#meetings .row")).to_have_count(15)
    page.goto(worker.url + AT_THE_CAFE)
    expect(page.locator("#check-ins .row bdi")).to_have_text(["third"])


@pytest.mark.parametrize("click", ["click", "dblclick"])
def test_from_afar_a_mark_leads_to_its_city_and_opens_nobody(page, worker, click):
    page.goto(f"{worker.url}#map=2/40/-40")
    getattr(page, click)(".pin .meeting")
    wait_for_zoom(page, 12)
    expect(page.locator("#district")).to_contain_text("Paris")
    assert address(page).keys() == {"map"}


def test_close_up_a_double_click_only_zooms(page, worker):
    open_town(page, worker, "#map=14/48.85/2.34")
    page.clock.install()
    page.dblclick(".pin .meeting")
    page.clock.run_for(2000)
    wait_for_zoom(page, 15)
    expect(page.locator("#overview")).to_be_visible()


def test_back_brings_the_view_and_the_focus_back(page, worker):
    open_town(page, worker)
    page.click("#zoom-out")
    page.wait_for_url(re.compile("map="))
    chosen, scale = page.url, page.inner_text(SCALE)
    for back in page.go_back, lambda: page.click("#meeting .back"):
        page.press("#meetings .row >> nth=2", "Enter")
        expect(page.locator("#venue")).to_be_focused()
        expect(page.locator(SCALE)).not_to_have_text(scale)
        back()
        expect(page.locator(SCALE)).to_have_text(scale)
        expect(page.locator("#meetings .row").nth(2)).to_be_focused()
        assert page.url == chosen


def test_the_map_follows_a_drag_the_wheel_keys_and_a_pinch(page, worker):
    open_town(page, worker, AT_THE_CAFE)
    x, y = map_centre(page)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 150, y, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"map=16/48.85\d+/2.346"))
    page.mouse.wheel(0, -60)
    wait_for_zoom(page, r"1(6.5|7)")
    page.goto(worker.url + AT_THE_CAFE)
    page.press("#canvas", "-")
    wait_for_zoom(page, 15)
    screen = page.context.new_cdp_session(page)
    for step, apart in ("touchStart", 25), ("touchMove", 100), ("touchMove", 200):
        fingers = [{"x": x - apart, "y": y, "id": 0}, {"x": x + apart, "y": y, "id": 1}]
        screen.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": fingers})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_for_zoom(page, 18)
    page.click("#fit")
    expect(page.locator(".pin .meeting")).to_be_in_viewport()
    assert address(page) == {}


@pytest.mark.parametrize("fragment", ["", "#person=ann", f"#person={quote(town.MARKUP)}"])
def test_a_phone_needs_no_sideways_scrolling(page, worker, fragment):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(worker.url + fragment)
    page.locator("#where .row" if fragment else "#meetings .row").first.wait_for()
    widths = "[document.documentElement, ...document.querySelectorAll('aside')].map(box => box.scrollWidth)"
    assert max(page.evaluate(widths)) == 340


def test_on_a_phone_the_windows_need_no_scrolling_and_a_row_moves_a_map_in_sight(page, worker):
    page.set_viewport_size(PHONE)
    page.goto(f"{worker.url}#person=ann")
    expect(page.locator("text=Tomorrow evening")).to_be_in_viewport(ratio=1)
    page.locator("#routines").scroll_into_view_if_needed()
    page.tap("#where .row >> nth=1")
    wait_for_zoom(page, 15.5)
    expect(page.locator(".pin .place", has_text="2")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 200


def test_without_kafka_the_header_says_so_and_open_meetings_are_still_listed(page, serve):
    with serve(kafka=f"127.0.0.1:{free_port()}") as server:
        page.goto(server.url)
        expect(page.locator("#mode")).to_have_text("Kafka does not answer")
        expect(page.locator("#unread")).to_contain_text("cannot read the meetings topic")
        expect(page.locator("#meetings .row")).to_have_count(1)


def test_the_page_asks_for_the_token(page, serve):
    with serve(web_host="0.0.0.0", web_token="sésame 开") as server:
        page.goto(server.url)
        page.fill("#token", "wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#wrong-token")).to_be_visible()
        page.fill("#token", "sésame 开")
        page.keyboard.press("Enter")
        expect(page.locator("#meetings .row").first).to_be_visible()
        expect(page.locator("#sign-in")).to_be_hidden()
    with serve(web_host="0.0.0.0") as server:
        page.goto(server.url)
        expect(page.locator("#trouble")).to_contain_text("WHENWHERE_WEB_TOKEN")


def test_once_the_token_has_changed_even_a_paused_page_holds_nothing(page, serve):
    with serve(web_token="old") as server:
        page.goto(f"{server.url}#person=ann")
        page.fill("#token", "old")
        page.keyboard.press("Enter")
        expect(page.locator("#with")).to_contain_text("bob")
        page.click("#pause")
    with serve(web_token="new", web_port=server.port):
        expect(page.locator("#wrong-token")).to_be_visible()
        expect(page.locator("body")).not_to_contain_text(re.compile("bob|Paris"))
        expect(page.locator("#who")).to_be_hidden()
        expect(page.locator(".pin")).to_have_count(0)


def test_tiles_replace_the_pages_own_map_only_while_they_load(page, serve):
    with other_site() as site, serve(tile_url=site.origin + "/{style}/{z}/{x}/{y}.svg") as server:
        open_town(page, server, AT_THE_CAFE)
        # The tile of Notre-Dame in OpenStreetMap's numbering.
        wait_until(lambda: any(path.endswith("/16/33195/22547.svg") for path in site.paths), "the tile")
        expect(page.locator("#tiles")).to_have_text("Tiles: 127.0.0.1")
        expect(page.locator(".ground")).to_have_css("opacity", "0")
        site.status = 503
        page.goto(f"{server.url}#map=4/48/10")
        expect(page.locator("#tiles")).to_have_text("Tiles from 127.0.0.1 did not load")
        expect(page.locator(".ground")).to_have_css("opacity", "1")
        expect(page.locator(".label.town", has_text="Berlin")).to_have_css("opacity", "1")
        site.status = 200
        expect(page.locator("#tiles")).to_have_text("Tiles: 127.0.0.1")
        site.awake.clear()
        page.click("#zoom-in")
        expect(page.locator("#tiles")).to_contain_text("did not load")
        site.awake.set()
        expect(page.locator("#tiles")).to_have_text("Tiles: 127.0.0.1")


def test_a_page_on_another_origin_can_neither_read_nor_frame(browser, worker):
    with other_site() as site, browser.new_page() as page:
        page.goto(site.origin)
        read = "([url, mode]) => fetch(url, { mode }).then(() => 'loaded', () => 'blocked')"
        assert page.evaluate(read, [site.origin, "cors"]) == "loaded"
        for mode in "cors", "no-cors":
            assert page.evaluate(read, [f"{worker.url}api/person?user_id=ann", mode]) == "blocked"
        page.set_content(f'<iframe src="{worker.url}"></iframe>')
        assert page.frames[1].locator("#map").count() == 0
