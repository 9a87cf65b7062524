import doctest
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import astuple

from tests.support.equality import simulated
from whenwhere import Engine, EngineSettings, UserError, evaluate, fit
from whenwhere.cli import main
from whenwhere.offline.simulation.world import World


def visit(user, time):
    return {"user_id": user, "time": time, "lat": 30.2, "lon": -97.8}


def test_importing_the_package_loads_no_engine():
    code = "import sys, whenwhere; print({'pydantic', 'numpy'} & set(sys.modules), 'Engine' in dir(whenwhere))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set() True\n"


def test_the_manuals_examples(pytestconfig):
    failed, tried = doctest.testfile(str(pytestconfig.rootpath / "docs/python.md"), module_relative=False)
    assert failed == 0 < tried


def test_a_data_frame_whole_or_in_parts_gives_what_run_gives(tmp_path):
    world = World(60, sociability=5)
    visits = [astuple(check_in)[:4] for batch in world.check_ins(1.3e9, 1.3e9 + 20 * 86_400) for check_in in batch]
    frame = pd.DataFrame(visits, columns=["time", "user", "lat", "lon"])
    friends = pd.DataFrame([pair[:2] for batch in world.friendships() for pair in batch], columns=["a", "b"])
    frame.to_csv(tmp_path / "a", index=False)
    friends.to_csv(tmp_path / "b", index=False)
    arguments = ["run", f"{tmp_path}/a", "--friends", f"{tmp_path}/b", "--out", str(tmp_path)]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    meetings, predictions, people = (
        [json.loads(line) for line in (tmp_path / f"{name}.jsonl").read_text().splitlines()]
        for name in ("meetings", "predictions", "people")
    )
    assert len(predictions) > 100

    for parts in ([frame.sample(frac=1, random_state=0)], [frame[i : i + 97] for i in range(0, len(frame), 97)]):
        engine = Engine()
        assert engine.befriend(friends) == []
        results = [*map(engine.feed, parts), engine.finish()]
        assert [meeting for result in results for meeting in result.meetings] == meetings
        assert [prediction for result in results for prediction in result.predictions] == predictions
        assert engine.predictability() == {person["user_id"]: person["predictability"] for person in people}


def test_a_friendship_can_end_between_feeds():
    engine = Engine()
    engine.befriend({"user_id": "a", "friend_id": "b"})
    assert len(engine.feed([visit("a", 1.3e9), visit("b", 1.3e9)]).predictions) == 2
    engine.befriend({"user_id": "a", "friend_id": "b", "active": False})
    assert [(p["cause"], p["with"]) for p in engine.feed([]).predictions] == [("friends", [])] * 2
    assert engine.feed([visit("a", 1.4e9), visit("b", 1.4e9)]).predictions == []


def test_running_a_cell_twice_counts_once():
    engine = Engine()
    engine.befriend({"user_id": "a", "friend_id": "b"})
    visits = [visit(user, 1.3e9 + day * 86_400) for day in range(3) for user in "ab"]
    assert len(engine.feed(visits).predictions) == 6
    assert engine.feed(visits).predictions == []
    assert engine.predictability()["a"]["visits"] == 3


def test_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("WHENWHERE_MODEL", "paper")
    engine = Engine()
    engine.befriend({"user_id": "a", "friend_id": "b"})
    assert engine.feed(visit(user, 1.3e9) for user in "ab").predictions[0]["model"] == "paper"


def test_nothing_is_fed_after_the_end():
    engine = Engine()
    assert engine.feed([]) == engine.finish() == ([], [], [])
    with pytest.raises(UserError, match="finished"):
        engine.feed(visit("a", 1.3e9))


@pytest.fixture(scope="module")
def frames():
    check_ins, friendships = simulated(people=40, days=21)
    return (
        pd.DataFrame([astuple(one)[:4] for one in check_ins], columns=["time", "user", "lat", "lon"]),
        pd.DataFrame([pair[:2] for pair in friendships], columns=["a", "b"]),
    )


@pytest.mark.parametrize("model", ["adaptive", "paper"])
def test_the_rows_of_an_evaluation_give_its_metrics_for_the_chosen_model_and_length_of_list(frames, model):
    metrics, forecasts = evaluate(*frames, EngineSettings(model=model, top_places=2))
    scored = pd.DataFrame(forecasts).query("is_scored")
    error = np.log(scored.forecast_gap_h / scored.actual_gap_h).abs().mean()
    assert (metrics["model"], scored.actual_place_rank.max()) == (model, 2)
    assert error == pytest.approx(metrics["scores"]["log_error"][model]["value"])
    assert scored.actual_place_rank.notna().mean() == pytest.approx(metrics["scores"]["accuracy_at_20"][model]["value"])


def test_fitted_weights_are_a_starting_point_and_read_nothing_past_until(frames, tmp_path):
    visits, friends = frames
    until = visits.time.median()
    weights = fit(visits, friends, until=until)
    assert weights.when == fit(visits[visits.time < until], friends).when
    weights.save(tmp_path / "weights.json")
    engine = Engine(EngineSettings(weights=tmp_path / "weights.json"))
    engine.befriend(friends)
    assert engine.feed(visits).predictions[0]["weights"] == weights.version
