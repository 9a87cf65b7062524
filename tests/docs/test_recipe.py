import json
import re
import shlex
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support.service import COMMAND, Worker, wait_until
from whenwhere.messages.outputs import iso

WEEK_S = 7 * 86_400
# Far from any clock change, which would move the routine by an hour.
PHOENIX = {"lat": 33.4484, "lng": -112.074}


@contextmanager
def push_service():
    pushes = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            pushes.append((self.headers["Idempotency-Key"], body))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/push", pushes
        finally:
            server.shutdown()


def test_two_friends_with_a_weekly_habit_get_one_push_each(service, tmp_path, pytestconfig):
    page = (pytestconfig.rootpath / "docs/recipe.md").read_text()
    code = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    event, friendship = map(json.loads, code["json"].splitlines())
    next_time = round(time.time()) + 5400
    events = [
        event | {"user": {"id": user}, "at": iso(next_time - weeks * WEEK_S), "place": event["place"] | PHOENIX}
        for weeks in range(12, 0, -1)
        for user in ("ana", "bo")
    ]
    service.create_topics(checkins=1, friendships=1, predictions=1)
    service.produce("friendships", [friendship])
    service.produce("checkins", events)
    _, *words = shlex.split(code["sh"].replace("\\\n", ""))
    service.workers.append(Worker([*COMMAND, *words], service.env(), tmp_path / "worker.log").wait_ready())
    service.produce("predictions", [None], key="someone erased")

    with push_service() as (url, pushes):
        env = service.env() | {"PUSH_URL": url, "no_proxy": "127.0.0.1"}
        with subprocess.Popen([sys.executable, "-c", code["python"]], env=env) as script:
            try:
                wait_until(lambda: len(pushes) >= 2 or script.poll() is not None, "the pushes")
            finally:
                script.kill()

    assert sorted((body["to"], body["text"]) for _, body in pushes) == [
        ("ana", "Meeting bo at Zinc soon?"),
        ("bo", "Meeting ana at Zinc soon?"),
    ]
    dues = [one for one in service.messages("predictions") if one and one["cause"] == "due"]
    assert len(dues) > 2
    assert {key for key, _ in pushes} == {one["id"] for one in dues[-2:]}
