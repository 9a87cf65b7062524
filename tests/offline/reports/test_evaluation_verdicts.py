from collections import Counter
from copy import deepcopy

import numpy as np
import pytest

from tests.support.diaries import check_ins_of, friendships_of, lunch_and_dinner
from whenwhere.offline.evaluation.evaluate import all_metrics, record
from whenwhere.offline.evaluation.measures import Calibration, CalibrationBin, Estimate, calibration
from whenwhere.offline.reports.evaluation_answers import answers
from whenwhere.offline.reports.evaluation_verdicts import HOLDS, OFF, TOO_FEW, check_calibration
from whenwhere.settings import EngineSettings


def calibration_of(count, true_chance=lambda stated: stated, seed=0):
    """Pairs of forecasts that share an outcome, as friends' do."""
    rng = np.random.default_rng(seed)
    stated = rng.uniform(0.1, 0.8, count // 2)
    return calibration(stated.repeat(2), (rng.random(len(stated)) < true_chance(stated)).repeat(2))


def verdicts(*arguments):
    return Counter(check_calibration(calibration_of(*arguments, seed=seed)).verdict for seed in range(100))


@pytest.mark.parametrize("count", [100, 300, 1000, 5000])
def test_true_probabilities_are_seldom_called_off(count):
    assert verdicts(count)[OFF] <= 7


def test_only_enough_forecasts_earn_trust():
    assert verdicts(100) == {TOO_FEW: 100}
    assert verdicts(5000)[HOLDS] >= 95


def test_one_group_far_out_is_not_trusted_even_if_it_may_be_chance():
    bins = [CalibrationBin(0.01, 0.01)] * 9 + [CalibrationBin(0.39, 0.28)]
    assert check_calibration(Calibration(1600, 0.011, bins)) == (TOO_FEW, 0.39, 0.28)


def test_false_probabilities_are_found_also_where_most_are_right():
    assert verdicts(2000, lambda stated: stated - 0.1)[OFF] >= 95
    assert verdicts(10_000, lambda stated: stated - 0.2 * (stated > 0.73))[OFF] >= 95


@pytest.fixture(scope="module")
def winning():
    pairs = friendships_of(12)
    return all_metrics(record(EngineSettings(), check_ins_of(lunch_and_dinner, 12, 20), pairs), pairs)


def said(metrics):
    return {answer.question: str(answer) for answer in answers(metrics)}


def test_a_loss_behind_a_winning_headline_is_named(winning):
    metrics = deepcopy(winning)
    metrics["skill"]["within_24h"] = {"adaptive": 0.1, "rule": 0.2, "lead": Estimate(-0.1, -0.15, -0.05)}
    assert said(metrics)["When"].startswith("When: Partly worse than the rule.")
    assert "worse than the rule at the chance of a meeting within a day" in said(metrics)["When"]
    assert "For the chance of a meeting within a day, use the simple rule" in said(metrics)["What to do"]


def test_probabilities_that_fail_for_one_group_are_not_passed(winning):
    metrics = deepcopy(winning)
    metrics["by_history"]["21–50"]["calibration"]["first_place"] = calibration_of(2000, lambda stated: stated / 2)
    assert "Not for everyone" in said(metrics)["The probabilities"]
    assert "21–50 meetings so far, do not trust the first place's probability" in said(metrics)["For whom"]
    assert "whenwhere fit" in said(metrics)["What to do"]
    assert "whenwhere fit" not in said(winning)["What to do"]
