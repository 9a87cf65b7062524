import pytest
from msgspec.structs import astuple

from tests.support.scenes import at


@pytest.fixture(scope="session")
def stops_file(tmp_path_factory):
    """Every 100 m along the scenes' street, and every 400 m or so over the simulated city."""
    street = [astuple(at(0, "", north_m))[2:4] for north_m in range(-1000, 9000, 100)]
    city = [(30.2 + row / 275, -97.82 + column / 240) for row in range(40) for column in range(40)]
    path = tmp_path_factory.mktemp("gtfs") / "stops.txt"
    rows = [f"stop {number},{lat},{lon}\n" for number, (lat, lon) in enumerate(street + city)]
    path.write_text("stop_id,stop_lat,stop_lon\n" + "".join(rows))
    return path


@pytest.fixture(params=["cells", "stops", "venues"])
def scheme(request, stops_file):
    return {"stops": [stops_file]} if request.param == "stops" else {"places": request.param}


@pytest.fixture(params=["adaptive", "paper"])
def settings(request, scheme):
    """Each model under each scheme of places."""
    return {"model": request.param, "top_places": 100} | scheme
