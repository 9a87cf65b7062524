import numpy as np
import pytest

from whenwhere.offline.reports.study_answers import answers
from whenwhere.offline.study.metrics import study_metrics
from whenwhere.offline.study.people import Subject
from whenwhere.offline.study.study import study


def published(s):
    return 0.9845 - 0.1726 * s


def said(mean=published, noise=np.random.Generator.standard_normal, bins=60, each=30, by_rule=0.1):
    s = (1 + np.arange(bins) / 20).repeat(each)
    accuracies = mean(s) + 0.04 * noise(np.random.default_rng(0), len(s))
    people = [Subject(200, 500, 6, 5, *own, by_rule) for own in zip(s - 0.01, s**0, accuracies, strict=True)]
    return [str(answer) for answer in answers(study_metrics(study(people, 150), len(people), 150))]


def test_people_like_the_papers_bear_it_out():
    predictable, tells, line, bell, paper, advice = said()
    assert "more than always naming their most visited place (10.0%)" in predictable
    assert all("? Yes." in answer for answer in (tells, line, paper))
    assert "No sign against it" in bell
    assert "rough guide" not in advice


def test_a_bend_is_called_a_bad_fit():
    _, _, line, _, paper, advice = said(lambda s: 0.1 + 0.8 * np.exp(1 - s) ** 1.5)
    assert "No. It fits badly, because accuracy follows a bend. At 1.00 bits" in line
    assert "? No." in paper
    assert "too high" in paper
    assert "rough guide" in advice


def test_where_entropy_tells_nothing_it_says_so():
    predictable, tells, line, _, paper, advice = said(lambda s: 0 * s + 0.8, by_rule=0.9)
    assert "less than always naming" in predictable
    assert "? No." in tells
    assert "fits badly" in line
    assert "too low" in paper
    assert "not by `expected_accuracy`" in advice


def test_more_failing_bins_than_the_papers_are_not_excused():
    bell = said(noise=lambda rng, count: rng.exponential(size=count) - 1, each=200)[3]
    assert "? No." in bell
    assert "more than the 30%" in bell
    assert "better fit" not in bell


@pytest.mark.parametrize("bins", [12, 29])
def test_thin_data_is_said_first_and_gets_no_other_verdict(bins):
    first, *rest = said(bins=bins, each=5)
    assert "Too little data" in first
    assert not any("?" in answer for answer in rest)
