import csv
import json
from itertools import chain

import pytest
from click.testing import CliRunner

from whenwhere.cli import main
from whenwhere.forecast.weights import load_weights
from whenwhere.messages.outputs import iso
from whenwhere.offline.simulation.world import World

START_S, DAY_S = 1.7e9, 86_400


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The arguments that name a simulated town's first days."""
    folder, world = tmp_path_factory.mktemp("fit"), World(60, sociability=5)
    check_ins = list(chain.from_iterable(world.check_ins(START_S, START_S + 8 * DAY_S)))
    pairs = [pair[:2] for pair in chain.from_iterable(world.friendships())]
    friends = write(folder / "friends.csv", ("user_id", "friend_id"), pairs)

    def first(days):
        rows = [(row.time, row.user_id, row.lat, row.lon) for row in check_ins if row.time < START_S + days * DAY_S]
        return [write(folder / f"{days}.csv", ("time", "user_id", "lat", "lon"), rows), "--friends", friends]

    return first


def whenwhere(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_predictions_made_with_the_fitted_file_name_its_version(files, tmp_path):
    out = tmp_path / "new" / "weights.json"
    result = whenwhere("fit", *files(8), "--out", out)
    assert result.exit_code == 0, result.output
    fitted, shipped = load_weights(out), load_weights(None)
    assert fitted.version == json.loads(out.read_text())["version"]
    assert fitted.version in result.stdout
    assert all(getattr(fitted, part) != getattr(shipped, part) for part in ("when", "where", "company"))
    assert fitted.curve == shipped.curve
    assert "too little data for an accuracy curve" in result.stderr

    assert whenwhere("run", *files(8), "--weights", out, "--out", tmp_path).exit_code == 0
    lines = (tmp_path / "predictions.jsonl").read_text().splitlines()
    versions = [json.loads(line)["weights"] for line in lines]
    assert versions[0] == fitted.version != versions[-1]


def test_nothing_after_until_has_any_effect(files, tmp_path):
    def version(days, until_days):
        until = iso(START_S + until_days * DAY_S)
        result = whenwhere("fit", *files(days), "--until", until, "--out", tmp_path / "weights.json")
        assert result.exit_code == 0, result.output
        weights = load_weights(tmp_path / "weights.json")
        assert iso(weights.fitted_until.timestamp()) == until
        return weights.version

    assert version(8, until_days=4) == version(5, until_days=4) != version(8, until_days=5)


@pytest.mark.parametrize(
    ("until", "message"),
    [
        (iso(START_S - DAY_S), "give a later --until"),
        (iso(START_S + 900), "no outcome to learn from"),
        ("2023-11-20 12:00", "does not match the format"),
    ],
)
def test_nothing_to_learn_from_gets_a_message_and_no_file(files, tmp_path, until, message):
    result = whenwhere("fit", *files(8), "--until", until, "--out", tmp_path / "weights.json")
    assert result.exit_code != 0
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
