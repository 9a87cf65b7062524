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


@pytest.fixture
def page(browser):
    """Fails its test on a script error, or on anything that the page's own security policy had to block."""
    # In a zone that no test's data is in, so that a time on the viewer's clock would show.
    options = {"reduced_motion": "reduce", "has_touch": True, "timezone_id": "Australia/Adelaide"}
    page, errors = browser.new_page(viewport={"width": 1200, "height": 800}, **options), []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    page.close()
    assert not errors
