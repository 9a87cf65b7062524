"""Both reports in Chromium, on a phone and on a desktop."""

import csv
from base64 import b64decode
from itertools import chain

import pytest
from click.testing import CliRunner
from msgspec.structs import astuple

from tests.support.diaries import evaluate, lunch_and_dinner
from whenwhere.cli import main
from whenwhere.offline.simulation.world import World

OFF_SCREEN = """() => [...document.querySelectorAll("body *")].filter(one => {
    const box = one.getBoundingClientRect(), scrolls = one.clientWidth && one.scrollWidth > one.clientWidth + 1;
    return box.width && (box.left < 0 || box.right > innerWidth || scrolls);
}).map(one => one.outerHTML.slice(0, 100))"""
IN_A_CHART = """() => {
    const svg = document.querySelector("svg"), texts = [...svg.querySelectorAll("text")];
    const frame = svg.getBoundingClientRect(), boxOf = id => document.getElementById(id)?.getBoundingClientRect();
    const sizes = texts.map(text => parseFloat(getComputedStyle(text).fontSize));
    return {
        smallest: Math.min(...sizes) / svg.viewBox.baseVal.width,
        cut: texts.filter(text => {
            const box = text.getBoundingClientRect();
            return box.left < frame.left - 1 || box.right > frame.right + 1 || box.bottom > frame.bottom + 1;
        }).map(text => text.textContent),
        overlap: boxOf("legend_1") ? boxOf("matplotlib.axis_1").bottom - boxOf("legend_1").top : 0,
    };
}"""


@pytest.fixture(scope="module", params=["evaluate", "study"])
def report(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a" * 80)
    if request.param == "evaluate":
        result = evaluate(folder, lunch_and_dinner, 10, 40)
    else:
        with (folder / "city.csv").open("w", newline="") as file:
            rows = chain.from_iterable(World(800).check_ins(1.7e9, 1.7e9 + 20 * 86_400))
            csv.writer(file).writerows(
                [("time", "user_id", "lat", "lon", "venue_id"), *(astuple(row)[:5] for row in rows)]
            )
        result = CliRunner().invoke(main, ["study", str(folder / "city.csv"), "--out", str(folder / "out")])
    assert result.exit_code == 0, result.output
    return folder / "out" / "report.html"


@pytest.fixture(params=[390, 850, 1280])
def page(request, browser, report):
    with browser.new_page(viewport={"width": request.param, "height": 800}) as page:
        page.goto(report.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        yield page


def test_the_answer_is_on_the_first_screen_and_no_verdict_is_off_any(page):
    assert page.locator(".answers .verdict").first.bounding_box()["y"] < 600
    assert page.locator("td .verdict").count() > 10
    assert page.evaluate(OFF_SCREEN) == []


def test_the_text_of_every_chart_can_be_read_and_no_legend_is_in_a_plot(page):
    images = page.evaluate("[...document.images].map(one => [one.alt, one.src, one.width])")
    assert len(images) > 10
    page.goto("about:blank")
    for title, url, width in images:
        svg = b64decode(url.partition(",")[2]).decode()
        page.set_content(svg[svg.index("<svg") :])
        found = page.evaluate(IN_A_CHART)
        assert found["smallest"] * width >= 11, title
        assert (found["cut"], found["overlap"] <= 0) == ([], True), title
