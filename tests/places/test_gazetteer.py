import numpy as np
import pytest

from whenwhere.places import gazetteer as module
from whenwhere.places.gazetteer import TownNames, gazetteer, towns_of
from whenwhere.places.keys import NOWHERE, place_key


@pytest.mark.parametrize(
    ("lat", "lon", "town", "city"),
    [
        (37.76, -122.419, "Mission District", "San Francisco"),
        (59.315, 18.07, "Södermalm", "Stockholm"),
        (43.704, -72.289, "Hanover", "Hanover"),
        (34.142, -118.255, "Glendale", "Los Angeles"),
        # The village of Rollingwood is nearer than the centre of Austin.
        (30.255, -97.775, "Austin", "Austin"),
        (30.277, -97.79, "Rollingwood", "Austin"),
    ],
)
def test_a_position_has_a_neighbourhood_or_town_and_a_city(lat, lon, town, city):
    assert towns_of([lat], [lon]) == [town]
    assert gazetteer().names[gazetteer().cities([lat], [lon])].tolist() == [city]


def test_the_open_sea_the_poles_and_no_position_have_no_town():
    assert towns_of([0, 90, -90], [-30, 0, 0]) == [None] * 3
    assert towns_of([], []) == []


def test_a_view_across_the_date_line_has_the_towns_of_both_sides_largest_first():
    towns = [gazetteer()[row] for row in gazetteer().within(-22, 177, -13, 190)]
    assert {"Suva", "Apia"} <= {town.name for town in towns}
    assert np.all(np.diff([town.population for town in towns]) <= 0)


def test_a_place_is_looked_up_once_in_a_bounded_cache(monkeypatch):
    names, paris, hanover, asked = TownNames(), place_key(48.8534, 2.3488), place_key(43.704, -72.289), []
    monkeypatch.setattr(module, "towns_of", lambda lats, lons: asked.append(len(lats)) or towns_of(lats, lons))
    monkeypatch.setattr(module, "_PLACES_CACHED", 1)
    names.load([paris, NOWHERE, paris])
    assert (names[paris], names[NOWHERE], asked) == ("Paris", None, [2])
    assert (names[hanover], len(names)) == ("Hanover", 1)
