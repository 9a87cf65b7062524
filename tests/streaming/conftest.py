import pytest

from tests.support.service import Service


@pytest.fixture
def service(kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path) as deployment:
        yield deployment
