"""Connecting to Redis, and refusing a server that cannot keep the state safe."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from whenwhere.errors import UserError
from whenwhere.settings import ServerSettings


class _Packer:
    """redis-py's own packer converts each argument in Python first, which took a tenth of a worker's time."""

    def pack(self, command: str, *arguments: Any) -> list[bytes]:
        words: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(words)]


def connect(settings: ServerSettings) -> Any:
    """A client that never repeats a command by itself: after an error, callers start again from what is stored."""
    url = settings.redis.get_secret_value()
    try:
        # An unescaped / ? or # ends the host early, and the password's start would be shown as the address.
        if url.count("@") != urlsplit(url).netloc.count("@"):
            raise ValueError
        client = redis.Redis.from_url(
            url,
            protocol=2,
            command_packer=_Packer(),
            retry=Retry(NoBackoff(), 0),
            socket_connect_timeout=3,
            socket_timeout=30,
            socket_keepalive=True,
        )
        # Unknown options in the URL only fail once a connection object is made.
        client.connection_pool.connection_class(**client.get_connection_kwargs())
    except (ValueError, TypeError, redis.RedisError):
        raise UserError(
            "--redis (WHENWHERE_REDIS) must be a URL such as redis://127.0.0.1:6379/0 or "
            "rediss://:PASSWORD@HOST:6379/0?ssl_ca_certs=FILE, with the password percent-encoded."
        ) from None
    return client


@contextmanager
def explaining_redis_errors(client: Any) -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        options = client.get_connection_kwargs()
        address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        raise UserError(
            f"Cannot use Redis at {address} ({error}). Start it, or correct --redis (WHENWHERE_REDIS)."
        ) from None


def check_server(client: Any) -> None:
    info = client.info()
    if int(str(info.get("redis_version", 7)).partition(".")[0]) < 7:
        raise UserError(f"This is Redis {info['redis_version']}. Upgrade it to 7 or later.")
    if info.get("cluster_enabled"):
        raise UserError(
            "Redis Cluster is not supported, because each commit writes many people's keys at once. "
            "Point --redis at a single Redis primary."
        )
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        raise UserError("This Redis may evict people's state. Set its maxmemory-policy to noeviction.")
