from tests.support.situations import MONDAY_S, meeting, situation
from whenwhere.forecast.company.ties import Tie
from whenwhere.offline.fitting.examples import Examples
from whenwhere.places.keys import place_key

CAFE, BAR = place_key(48.85, 2.35), place_key(48.86, 2.35)


def joins(user, *meetings):
    """The situation at the last of these (place, hour)s."""
    log = b"".join(meeting(place, MONDAY_S + hour * 3600) for place, hour in meetings)
    gap_h = meetings[-1][1] - meetings[-2][1] if len(meetings) > 1 else None
    made = situation(log, MONDAY_S + meetings[-1][1] * 3600, gap_h, friends={"early": b"", "late": b""})
    made.user_id, made.companions = user, dict.fromkeys(["early", "late"], Tie(standing=16, last_seq=1))
    return made


def test_each_forecast_is_paired_with_the_next_meeting_and_all_who_came_to_it():
    examples, meetings = Examples(), [(CAFE, 0), (BAR, 2), (CAFE, 50)]
    for count in (1, 2, 3):
        examples.observe(joins("me", *meetings[:count]))
    examples.observe(joins("late", meetings[2]))
    first, second = examples.completed()
    assert (first.within_a_day, second.within_a_day) == (True, False)
    assert first.place_choice().chosen == len(first.place_features) - 1, "the bar was none of the candidates"
    assert second.candidates[second.place_choice().chosen] == CAFE
    assert [choice.chosen for choice in second.company_choices()] == [0, 1]


def test_a_long_history_is_sampled_evenly():
    examples = Examples(kept=10)
    places = [place_key(48.0, 2 + hour / 100) for hour in range(101)]
    for hour, place in enumerate(places):
        examples.observe(joins("me", (place, hour)))
    assert [places.index(example.next_place) for example in examples.completed()] == list(range(1, 101, 16))
