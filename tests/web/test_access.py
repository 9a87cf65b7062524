"""Who gets personal data. Every request here goes through 127.0.0.1 to a server that the test started."""

import socket
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from tests.support import town
from tests.support.web import web_server
from whenwhere.errors import UserError
from whenwhere.web import endpoints
from whenwhere.web.atlas import ATLAS
from whenwhere.web.endpoints import ENDPOINTS

GUARDED = [endpoint.path for endpoint in (*ENDPOINTS, *ATLAS)]
OPEN = "/healthz", "/readyz", "/metrics", "/", "/api/openapi.json"
QUERIES = {
    "/api/forecast": {"user_id": "ann", "from": town.END, "to": town.END + 60},
    "/towns.json": {"south": 0, "west": 0, "north": 1, "east": 1},
    "/surroundings.json": {"positions": "[[1,2]]"},
}
TOKEN = "sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def statuses(server, paths, headers=None):
    def query(path):
        return QUERIES.get(path, {"user_id": "ann"} if "person" in path else {})

    return {server.ask(path, headers, **query(path)).status for path in paths}


@pytest.mark.parametrize("token", [None, ""])
def test_beyond_loopback_with_no_token_only_probes_and_metrics_work(serve, token):
    with serve(web_host="0.0.0.0", web_token=token) as server:
        assert statuses(server, GUARDED) == statuses(server, GUARDED, {"Authorization": "Bearer "}) == {403}
        assert "WHENWHERE_WEB_TOKEN" in server.ask("/api/status").json["error"]
        assert statuses(server, OPEN, {"Host": "pod.example:6066"}) == {200}


@pytest.mark.parametrize("host", ["0.0.0.0", "127.0.0.1"])
def test_a_token_once_set_is_needed(serve, host):
    with serve(web_host=host, web_token=TOKEN) as server:
        for wrong in "", "Bearer", "Bearer sesam", "Bearer sésame", f"Basic {TOKEN}":
            assert statuses(server, GUARDED, {"Authorization": wrong}) == {401}
        assert statuses(server, GUARDED, BEARER | {"Host": "whenwhere.example"}) == {200}
        assert statuses(server, OPEN) == {200}


def test_with_no_token_only_this_machines_names_are_answered(worker):
    for host in "localhost:6066", "LOCALHOST", "127.0.0.1", "[::1]:6066":
        assert statuses(worker, GUARDED, {"Host": host}) == {200}
    for host in "rebound.example", "localhost.example", "127.0.0.1.example:6066", "a:b", "[":
        assert statuses(worker, GUARDED, {"Host": host}) == {403}


@pytest.mark.parametrize(
    "sign", [{"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_other_origins_are_refused_even_with_the_token(serve, sign):
    with serve(web_token=TOKEN) as server:
        assert statuses(server, GUARDED, BEARER | sign) == {403}
        preflight = server.ask("/api/person", sign | {"Access-Control-Request-Method": "GET"}, "OPTIONS")
        assert not [name for name in preflight.headers if name.lower().startswith("access-control")]


@pytest.mark.parametrize("path", ["/", "/api/status", "/api/person", "/missing"])
def test_no_answer_may_be_stored_or_framed(worker, path):
    headers = worker.ask(path).headers
    assert headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_requests_leave_no_id_in_the_log_or_metrics(service, worker):
    assert worker.ask("/api/person", user_id="loner").status == 200
    with socket.create_connection(("127.0.0.1", worker.port)) as connection:
        # As a client sends an id with a space that it forgot to escape.
        connection.sendall(b"GET /api/person?user_id=loner too HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    written = worker.ask("/metrics").text + service.workers[0].log.read_text()
    assert "whenwhere_check_ins_total" in written
    assert "loner" not in written


def test_an_unexpected_error_is_logged_without_its_text(serve, monkeypatch):
    monkeypatch.setattr(endpoints, "person_state", lambda _, user, __: {}[user])
    with serve() as server, capture_logs() as logs:
        assert server.ask("/api/person", user_id="loner").status == 500
    assert logs[-1]["error"] == "KeyError"
    assert "loner" not in str(logs)


def test_probes_report_the_workers_problems(service):
    health = SimpleNamespace(liveness_problems=list, readiness_problems=lambda: ["Redis is unreachable"])
    with web_server(service.settings, health) as server:
        assert server.ask("/healthz").status == 200
        assert server.ask("/readyz")[::2] == (503, '{"problems": ["Redis is unreachable"]}')


@pytest.mark.parametrize(
    "url", ["tiles", "https://host/{z}/{x}", "https://{s}.host/{z}/{x}/{y}", "https://a;b/{z}{x}{y}"]
)
def test_a_malformed_tile_url_is_refused_at_the_start(serve, url):
    with pytest.raises(UserError, match="--tile-url"), serve(tile_url=url):
        pass
