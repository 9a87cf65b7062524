import json

import pytest

from tests.support import town
from tests.support.service import Service
from tests.support.web import Client, web_server


@pytest.fixture(scope="session")
def service(kafka, redis_server, tmp_path_factory):
    """A real worker that has taken in the town. Tests leave its state as it is."""
    with Service(kafka.address, redis_server.url, tmp_path_factory.mktemp("web"), partitions=2) as service:
        service.create_topics(checkins=1, friendships=1)
        service.pour(town.check_ins(), town.friendships())
        service.start_worker(log_level="debug").wait_ready()
        service.wait_done()
        yield service


@pytest.fixture(scope="session")
def worker(service):
    """That worker's server, at the address in its log."""
    [line] = [line for line in service.workers[0].log.read_text().splitlines() if '"serving"' in line]
    return Client(json.loads(line)["url"])


@pytest.fixture
def serve(service):
    """Starts another server over the same state."""
    return lambda **settings: web_server(service.settings | settings)
