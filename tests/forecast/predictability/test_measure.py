import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from whenwhere.forecast.predictability.curve import PUBLISHED
from whenwhere.forecast.predictability.entropy import fano_bound
from whenwhere.forecast.predictability.measure import measure

# Repeated words give the long, overlapping matches that random letters rarely do.
histories = st.lists(
    st.tuples(st.text("ABCD", min_size=1, max_size=5), st.integers(1, 7)), min_size=1, max_size=10
).map(lambda words: "".join(word * times for word, times in words))


def measured(text):
    return measure(np.array([ord(letter) << 37 for letter in text], np.int64), PUBLISHED)


def slow_real_entropy(text):
    n = len(text)
    lengths = [next((k for k in range(1, n - i + 1) if text[i : i + k] not in text[:i]), n - i + 1) for i in range(n)]
    return n * math.log2(n) / sum(lengths)


def slow_markov_accuracy(text):
    hits = 0
    for i in range(2, len(text)):
        for order in (2, 1, 0):
            followers = [text[j] for j in range(order, i) if text[j - order : j] == text[i - order : i]]
            if followers:
                hits += max(reversed(followers), key=followers.count) == text[i]
                break
    return hits / (len(text) - 2)


def assert_matches_definitions(text):
    result = measured(text)
    assert result["visits"] == len(text)
    assert result["random_entropy"] == pytest.approx(math.log2(len(set(text))), abs=1e-6)
    counts = list(Counter(text).values())
    assert result["uncorrelated_entropy"] == pytest.approx(stats.entropy(counts, base=2), abs=1e-6)
    assert result["real_entropy"] == pytest.approx(slow_real_entropy(text), abs=1e-6)
    if len(text) >= 3:
        assert result["markov_accuracy"] == pytest.approx(slow_markov_accuracy(text), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "uncorrelated", "real"),
    [
        ("AAAAAAAA", 0, 1),
        ("ABABABAB", 1, 1.090909),
        ("ABCDEFGH", 3, 3),
        ("ABCABCABD", 1.891061, 1.358539),
        ("ABACABADABAC", 1.729574, 1.483433),
    ],
)
def test_known_sequences(text, uncorrelated, real):
    result = measured(text)
    assert (result["uncorrelated_entropy"], result["real_entropy"]) == (uncorrelated, real)


@given(histories)
def test_repetitive_histories_match_the_definitions(text):
    assert_matches_definitions(text)


def test_every_short_history_of_two_places_matches_the_definitions():
    for number in range(2, 1 << 11):
        assert_matches_definitions(f"{number:b}"[1:])


@pytest.mark.parametrize("skew", [1.1, 1.5, 2.5])
def test_long_histories_match_the_definitions(skew):
    places = np.random.default_rng(0).zipf(skew, 1000) % 5000
    assert_matches_definitions("".join(map(chr, places)))


@pytest.mark.parametrize("period", [1, 2, 50])
def test_a_million_periodic_visits(period):
    n = 1_000_000
    i = np.arange(n)
    matches = np.minimum(i - i % period, n - i)
    result = measure(i % period, PUBLISHED)
    assert result["real_entropy"] == round(n * math.log2(n) / (matches + 1).sum(), 6)
    assert result["markov_accuracy"] > 0.9999


@given(st.integers(2, 100_000), st.floats(1e-6, 1 - 1e-6))
def test_fano_bound_solves_its_equation(places, share):
    entropy = share * math.log2(places)

    def excess(hit):
        return stats.entropy([hit, 1 - hit], base=2) + (1 - hit) * math.log2(places - 1) - entropy

    assert fano_bound(entropy, places) == pytest.approx(optimize.brentq(excess, 1 / places, 1), abs=1e-7)


def test_fano_bound_at_the_ends():
    assert measured("AAAA")["fano_bound"] == 1
    assert measured("ABABABAB")["fano_bound"] == 0.5


def test_short_histories_have_no_accuracy():
    assert measured("")["visits"] == 0
    assert measured("AB")["markov_accuracy"] is None
    assert measured("ABB")["markov_accuracy"] == 1
    assert measured("A" * 29)["expected_accuracy"] is None
    result = measured("ABC" * 10)
    assert result["expected_accuracy"] == PUBLISHED.expected(result["real_entropy"])
