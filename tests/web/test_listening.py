import pytest

from whenwhere.errors import UserError
from whenwhere.settings import WebSettings
from whenwhere.web.listening import listen


def test_by_default_each_worker_gets_its_own_loopback_port():
    defaults = WebSettings()
    with listen(defaults.web_host, defaults.web_port) as one, listen(defaults.web_host, defaults.web_port) as two:
        (host, first), (_, second) = one.getsockname(), two.getsockname()
    assert host == "127.0.0.1"
    assert 6066 <= first < second < 7066


def test_a_chosen_port_that_is_taken_is_an_error():
    with listen("127.0.0.1", 0) as taken, pytest.raises(UserError, match=r"in use.*--web-port"):
        listen(*taken.getsockname())
