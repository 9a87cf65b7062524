"""What the demo shows in the terminal and the browser."""

import json
import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import AsyncIterable

import click

from whenwhere.demo.loopback import HOST
from whenwhere.demo.redis import RunningRedis
from whenwhere.predictor.scoring import accuracy
from whenwhere.runtime.client.following import printable, summary

_LINES_A_SECOND = 2
_BURST_LINES = 8


def show_addresses(page: str, kafka: str, redis: RunningRedis, example_key: str) -> None:
    redis_port, vouch = redis.port, " WHENWHERE_REDIS_NEVER_EVICTS=1" * (redis.name == "fakeredis")
    click.echo(f"""
  Live page  {click.style(page, bold=True)}
  Kafka      kcat -C -b {kafka} -t predictions -o end
  Redis      redis-cli -h {HOST} -p {redis_port} HGETALL {printable(shlex.quote(example_key))}
  Commands   export WHENWHERE_KAFKA={kafka} WHENWHERE_REDIS=redis://{HOST}:{redis_port}/0{vouch}

A sample of the predictions follows, with times in UTC. Ctrl-C stops everything.
""")


def open_page(page: str) -> None:
    """Only for someone at a terminal with a screen."""
    screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if screen and sys.stdout.isatty():
        click.launch(page)


async def show_predictions(messages: AsyncIterable[tuple[bytes | None, bytes | None]]) -> None:
    """As many as a person can read."""
    allowed_at = 0.0
    async for _, value in messages:
        now = time.monotonic()
        if value and now >= allowed_at:
            allowed_at = max(allowed_at, now - _BURST_LINES / _LINES_A_SECOND) + 1 / _LINES_A_SECOND
            click.echo(summary(json.loads(value)))


def totals(counts: Counter[str]) -> str:
    """
    >>> totals(Counter(check_ins=1200, meetings=30, predictions=70, scored=40, hits_at_5=22))
    '1,200 check-ins, 30 meetings, 70 predictions; 55% of next meetings were among the top 5 places'
    """
    line = ", ".join(f"{counts[name]:,} {name.replace('_', '-')}" for name in ("check_ins", "meetings", "predictions"))
    if scores := accuracy(counts):
        line += f"; {scores['accuracy_at_5']:.0%} of next meetings were among the top 5 places"
    return line
