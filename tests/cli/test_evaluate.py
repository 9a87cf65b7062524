import json
import re
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from tests.support.diaries import clockwork, evaluate, lunch_and_dinner, write_files
from whenwhere.cli import main
from whenwhere.forecast.weights import load_weights

FAIR = "earlier check-ins only"


def page_of(folder, *arguments):
    result = evaluate(folder, *arguments)
    assert result.exit_code == 0, result.output
    return (folder / "out" / "report.html").read_text()


def opening(page):
    """Each question's answer, as text."""
    [answers] = re.findall(r'<dl class="answers">(.*?)</dl>', page, re.DOTALL)
    pairs = re.findall(r"<dt>(.*?)</dt>\s*<dd>(.*?)</dd>", answers)
    return {question: re.sub("<.*?>", "", answer).replace("&#39;", "'") for question, answer in pairs}


def test_where_it_wins_it_says_so_with_the_rules_figure(tmp_path):
    page = page_of(tmp_path, lunch_and_dinner, 12, 20)
    said = opening(page)
    assert list(said)[:3] == ["When", "Where", "With whom"]
    assert re.match(r"better than the rule .* factor of 1\.0\d, and the simple rule \(.*\) by 1\.7\d", said["When"])
    assert re.match(r"better than the rule .* 100\.0% of the time, and the simple rule \(.*\) 0\.0%", said["Where"])
    assert said["With whom"].startswith("too close to tell")
    assert "use the simple rule" not in said["What to do"]
    assert page.count('class="baseline"') == 5
    assert FAIR in page


def test_where_it_loses_it_says_so_and_what_to_do(tmp_path):
    said = opening(page_of(tmp_path, clockwork, 12, 25))
    assert said["When"].startswith("worse than the rule")
    assert said["The probabilities"].startswith("not all can be trusted Do not trust")
    assert re.match(r"For the time.*?, use the simple rule: .* wait\.", said["What to do"])
    until, since = re.findall(r"--(?:until|since) (\S+Z)", said["What to do"])
    weights = str(tmp_path / "weights.json")
    fitted = CliRunner().invoke(
        main, ["fit", *write_files(tmp_path, clockwork, 12, 25), "--until", until, "--out", weights]
    )
    assert fitted.exit_code == 0, fitted.output
    again = page_of(tmp_path, clockwork, 12, 25, "--weights", weights, "--since", since)
    assert FAIR in again
    assert "whenwhere fit" not in again


@pytest.mark.parametrize(("pairs", "days"), [(1, 1), (3, 6), (1, 120), (12, 3)])
def test_on_thin_data_it_says_that_first_and_gives_no_verdict(tmp_path, pairs, days):
    page = page_of(tmp_path, lunch_and_dinner, pairs, days)
    assert next(iter(opening(page).values())).startswith("too little data")
    assert not re.findall('class="verdict (?:good|bad)"', page.partition("<h2>Data")[0])
    assert ("[too few people]" in page) == (pairs < 3)
    assert ">nan" not in page
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert metrics["data"]["memberships"] == 4 * pairs * days
    assert metrics["without_next_meeting"] == 2 * pairs
    assert metrics["scores"]["companion_present"]["adaptive"]["value"] == 1


def test_the_paper_model_is_not_credited_with_probabilities(tmp_path):
    said = opening(page_of(tmp_path, lunch_and_dinner, 12, 12, "--model", "paper"))
    assert "With whom" not in said
    assert "states none" in said["The probabilities"]


def test_weights_that_were_fitted_to_the_file_are_the_first_thing_said(tmp_path):
    weights = str(tmp_path / "weights.json")
    CliRunner().invoke(main, ["fit", *write_files(tmp_path, lunch_and_dinner, 12, 12), "--out", weights])
    page = page_of(tmp_path, lunch_and_dinner, 12, 12, "--weights", weights)
    question, answer = next(iter(opening(page).items()))
    assert (question, answer[:3]) == ("Is the test fair?", "no ")
    assert FAIR not in page


def test_later_weights_of_unknown_people_are_not_accused(tmp_path):
    load_weights(None).changed(fitted_until=datetime(2024, 1, 1, tzinfo=UTC)).save(tmp_path / "weights.json")
    page = page_of(tmp_path, lunch_and_dinner, 1, 2, "--weights", str(tmp_path / "weights.json"))
    assert re.match("Not if .* 2024-01-01.* For any other people it is", opening(page)["Is the test fair?"])
    assert FAIR not in page


def test_on_old_data_it_names_what_the_shipped_weights_saw(tmp_path):
    def in_2010(pair, day):
        return [(seconds - 3.2e8, north_m) for seconds, north_m in lunch_and_dinner(pair, day)]

    page = page_of(tmp_path, in_2010, 1, 2)
    assert "Gowalla" in opening(page)["Is the test fair?"]
    assert FAIR not in page


def test_it_names_its_files_settings_and_date(tmp_path, monkeypatch):
    monkeypatch.setenv("WHENWHERE_TOP_PLACES", "5")
    page = page_of(tmp_path, lunch_and_dinner, 1, 2, "--frozen-weights", "--field", "lat=lat")
    assert f"<dd>{tmp_path}/&lt;b&gt;`x`.csv</dd>" in page
    assert f"<dd>{tmp_path}/friends.csv</dd>" in page
    assert "<dd>--field lat=lat --frozen-weights --top-places 5, and otherwise the defaults</dd>" in page
    assert re.search(r"<dt>Made</dt><dd>20\d\d-\d\d-\d\d \d\d:\d\d UTC, by whenwhere \d", page)


def test_without_a_second_meeting_it_says_what_is_missing(tmp_path):
    result = evaluate(tmp_path, clockwork, 2, 1)
    assert result.exit_code != 0
    assert "2 meetings and nobody met twice" in result.output
    assert not (tmp_path / "out").exists()
