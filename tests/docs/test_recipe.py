import json
import re
import shlex
import subprocess
import sys
import time

from tests.support.browser import other_site
from tests.support.service import COMMAND, Worker, wait_until
from whenwhere.messages.outputs import iso

WEEK_S = 7 * 86_400
# Far from any clock change, which would move the routine by an hour.
PHOENIX = {"lat": 33.4484, "lng": -112.074}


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

    with other_site() as site:
        env = service.env() | {"PUSH_URL": f"{site.origin}/push", "no_proxy": "127.0.0.1"}
        with subprocess.Popen([sys.executable, "-c", code["python"]], env=env) as script:
            try:
                wait_until(lambda: len(site.posts) >= 2 or script.poll() is not None, "the pushes")
            finally:
                script.kill()

    pushes = [json.loads(body) for _, body in site.posts]
    assert sorted((push["to"], push["text"]) for push in pushes) == [
        ("ana", "Meeting bo at Zinc soon?"),
        ("bo", "Meeting ana at Zinc soon?"),
    ]
    dues = [one for one in service.messages("predictions") if one and one["cause"] == "due"]
    assert len(dues) > 2
    assert {headers["Idempotency-Key"] for headers, _ in site.posts} == {one["id"] for one in dues[-2:]}
