"""Connecting to Redis, and refusing a server that cannot keep the state safe."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from hashlib import blake2b
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.cluster import RedisCluster
from redis.connection import parse_url
from redis.exceptions import NoPermissionError, RedisClusterException
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError, Sentinel, SentinelConnectionPool

from whenwhere.errors import UserError
from whenwhere.settings import ServerSettings

REDIS_ERRORS = redis.RedisError, RedisClusterException
_SENTINEL = "+sentinel"


class _Packer:
    """redis-py's own packer converts each argument in Python first, which took a tenth of a worker's time."""

    def pack(self, command: str, *arguments: Any) -> list[bytes]:
        words: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(words)]


def connect(settings: ServerSettings) -> Any:
    """A client that never repeats a command by itself: after an error, callers start again from what is stored."""
    url = settings.redis.get_secret_value()
    try:
        parts = urlsplit(url)
        # An unescaped / ? or # ends the host early, and the password's start would be shown as the address.
        if url.count("@") != parts.netloc.count("@"):
            raise ValueError
        pool = _sentinel_pool(parts) if parts.scheme.endswith(_SENTINEL) else redis.ConnectionPool(**_options(url))
        # Unknown options in the URL only fail once a connection object is made.
        pool.connection_class(**pool.connection_kwargs)
    except ValueError, TypeError, redis.RedisError:
        raise UserError(
            "--redis (WHENWHERE_REDIS) must be a URL such as redis://127.0.0.1:6379/0, "
            "rediss://:PASSWORD@HOST:6379/0?ssl_ca_certs=FILE or redis+sentinel://HOST:26379,HOST:26379/SERVICE, "
            "with the password percent-encoded."
        ) from None
    return redis.Redis.from_pool(pool)


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = {"socket_connect_timeout": 3, "socket_timeout": 30, "socket_keepalive": True} | parse_url(
        url
    )
    if "ssl_ca_certs" in options:
        # The default refuses an authority made with a plain `openssl req -x509`.
        options["ssl_exclude_verify_flags"] = [ssl.VERIFY_X509_STRICT]
    return options | {"protocol": 2, "command_packer": _Packer(), "retry": Retry(NoBackoff(), 0)}


def _sentinel_pool(url: SplitResult) -> redis.ConnectionPool:
    """From redis+sentinel://:PASSWORD@HOST:PORT,HOST:PORT/SERVICE/DB?sentinel_password=PASSWORD, or rediss+sentinel."""
    (login, at, hosts), (service, _, db) = url.netloc.rpartition("@"), url.path.strip("/").partition("/")
    scheme = url.scheme.removesuffix(_SENTINEL)
    options = _options(f"{scheme}://{login}{at}/{db}?{url.query}")
    options["ssl"] = options.pop("connection_class", None) is not None
    own = {name: value for name, value in options.items() if name.startswith(("ssl", "socket", "retry"))}
    own |= {"password": options.pop("sentinel_password", None), "socket_timeout": 3}
    addresses = [
        (one.hostname or "", one.port or 26379) for one in (urlsplit(f"//{host}") for host in hosts.split(","))
    ]
    if not service:
        raise ValueError
    return SentinelConnectionPool(unquote(service), Sentinel(addresses, sentinel_kwargs=own), **options)


@contextmanager
def whole_cluster(client: Any, settings: ServerSettings) -> Iterator[Any]:
    """If the client's server is a node of a cluster, a client for all of it. Otherwise the same client."""
    [info] = _infos(client)
    try:
        is_node = info.get("cluster_enabled") if info else client.execute_command("CLUSTER SLOTS")
    except redis.ResponseError:
        is_node = False
    options = _options(settings.redis.get_secret_value()) if is_node else {}
    if options.pop("db", 0):
        raise UserError("Redis Cluster has only database 0. Correct --redis (WHENWHERE_REDIS).")
    with RedisCluster(**options) if is_node else nullcontext(client) as whole:
        yield whole


def reconnect(client: Any) -> None:
    """After a failover the old connections lead to a replica. A cluster's client finds its way by itself."""
    if not isinstance(client, RedisCluster):
        client.connection_pool.disconnect(inuse_connections=False)


@contextmanager
def explaining_redis_errors(client: Any) -> Iterator[None]:
    try:
        yield
    except redis.OutOfMemoryError:
        raise UserError("Redis is full. Raise its maxmemory, or free some.") from None
    except NoPermissionError as error:
        raise UserError(f"Redis refuses a right that is needed ({error}); docs/deployment.md lists them.") from None
    except REDIS_ERRORS as error:
        options, pool = client.get_connection_kwargs(), client.connection_pool
        address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        where = (
            f"through Sentinel as {pool.service_name}" if isinstance(pool, SentinelConnectionPool) else f"at {address}"
        )
        # Sentinel's own error quotes its connections' settings.
        cause = "no sentinel names a primary" if isinstance(error, MasterNotFoundError) else error
        raise UserError(
            f"Cannot use Redis {where} ({cause}). Start it, or correct --redis (WHENWHERE_REDIS)."
        ) from None


def check_server(client: Any, settings: ServerSettings) -> None:
    for info in _infos(client):
        _check_node(info, settings)


def primaries(client: Any) -> bytes:
    """For a cluster, what tells its present primaries from any that have restarted or been replaced."""
    if not isinstance(client, RedisCluster):
        return b""
    names = [node.name for node in client.get_primaries()] + [str(info.get("run_id")) for info in _infos(client)]
    return blake2b(" ".join(sorted(names)).encode(), digest_size=8).digest()


def _infos(client: Any) -> list[dict[str, Any]]:
    is_cluster = isinstance(client, RedisCluster)
    try:
        return [client.info(target_nodes=node) for node in client.get_primaries()] if is_cluster else [client.info()]
    except redis.ResponseError:  # some managed services forbid it
        return [{}]


def _check_node(info: dict[str, Any], settings: ServerSettings) -> None:
    if int(str(info.get("redis_version", 7)).partition(".")[0]) < 7:
        raise UserError(f"This is Redis {info['redis_version']}. Upgrade it to 7 or later.")
    policy = info.get("maxmemory_policy")
    # A service that does not show its limit still has one.
    if policy not in (None, "noeviction") and info.get("maxmemory") != 0:
        raise UserError("This Redis may evict people's state. Set its maxmemory-policy to noeviction.")
    if policy is None and not settings.redis_never_evicts:
        raise UserError(
            "This Redis does not say whether it evicts keys, as managed services often do by default. Set its "
            "maxmemory-policy to noeviction, and then --redis-never-evicts (WHENWHERE_REDIS_NEVER_EVICTS)."
        )
