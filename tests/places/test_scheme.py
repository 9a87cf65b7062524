import h3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.brute_force import haversine_m
from tests.support.scenes import epoch
from whenwhere.offline.places import places_of
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.settings import PlaceSettings

STOPS = {"007": (30.27, -97.74), "2": (30.271, -97.742), "3": (30.29, -97.73)}


@pytest.fixture(scope="module")
def stops_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("gtfs") / "stops.txt"
    rows = [f"{stop},Stop {stop},{lat},{lon}\n" for stop, (lat, lon) in STOPS.items()]
    path.write_text("stop_id,stop_name,stop_lat,stop_lon\n" + "".join(rows))
    return path


@given(st.floats(-90, 90), st.floats(-180, 180), st.sampled_from([0, 5, 9, 12]))
def test_a_cell_is_named_by_its_h3_index(lat, lon, resolution):
    places = places_of(PlaceSettings(h3_resolution=resolution))
    place_id, *centre, name = places.describe(places.locate(lat, lon))
    assert (place_id, name) == (h3.latlng_to_cell(lat, lon, resolution), None)
    assert haversine_m(centre, h3.cell_to_latlng(place_id)) < 1.5


@given(lat=st.floats(30.24, 30.32), lon=st.floats(-97.78, -97.70))
def test_a_position_belongs_to_its_nearest_stop_or_else_its_cell(stops_file, lat, lon):
    places = places_of(PlaceSettings(stops=[stops_file]))
    metres, stop = min((haversine_m((lat, lon), position), stop) for stop, position in STOPS.items())
    place = places.describe(places.locate(lat, lon))
    if metres <= 2000:
        assert place == (stop, *STOPS[stop], f"Stop {stop}")
    else:
        assert place[0] == h3.latlng_to_cell(lat, lon, 9)


def test_a_venue_is_one_place_wherever_its_check_ins_fall():
    places = places_of(PlaceSettings(places="venues"))
    first, again, unnamed = places.locate(30, -97, "café"), places.locate(30.01, -97, "café"), places.locate(30, -97)
    assert first == again
    assert places.describe(first) == ("café", 30, -97, None)
    assert places.describe(unnamed)[0] == h3.latlng_to_cell(30, -97, 9)


def test_thousands_of_venues_on_one_spot_stay_distinct():
    places, venues = places_of(PlaceSettings(places="venues")), [f"shop {i}" for i in range(1500)]
    assert [places.describe(places.locate(30, -97, venue))[0] for venue in venues] == venues


@pytest.mark.parametrize(
    ("position", "time", "hour"),
    [
        ((30.27, -97.74), "2010-03-08T06:30:00Z", 0),
        ((30.27, -97.74), "2010-03-15T05:30:00Z", 0),
        ((35.68, 139.77), "2010-03-07T14:30:00Z", 167),
    ],
)
def test_hours_of_the_week_are_local_through_clock_changes(position, time, hour):
    assert hour_of_week(epoch(time), zone_of(places_of(PlaceSettings()).locate(*position))) == hour


def test_stops_of_two_feeds_that_share_an_id_are_told_apart(stops_file, tmp_path):
    (other := tmp_path / "stops.txt").write_text("stop_id,stop_lat,stop_lon\n2,30.5,-97.5\n3,30.29,-97.73\n")
    places = places_of(PlaceSettings(stops=[stops_file, other]))
    ids = [places.describe(places.locate(*position)).place_id for position in [*STOPS.values(), (30.5, -97.5)]]
    assert ids == ["007", "2@30.27100,-97.74200", "3", "2@30.50000,-97.50000"]
