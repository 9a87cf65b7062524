"""Connecting to Kafka."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    TopicAuthorizationFailedError,
)
from aiokafka.helpers import create_ssl_context
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from whenwhere.errors import UserError
from whenwhere.settings import ServerSettings

_BROKER = re.compile(r"\s*([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?\s*")


def client_options(settings: ServerSettings) -> dict[str, Any]:
    """The keyword arguments that every aiokafka client takes."""
    _check(settings)
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka.split(","),
        "client_id": "whenwhere",
        "security_protocol": "SSL" if settings.kafka_tls else "PLAINTEXT",
    }
    if settings.kafka_tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_sasl:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


def _check(settings: ServerSettings) -> None:
    if not all(map(_BROKER.fullmatch, settings.kafka.split(","))):
        raise UserError("--kafka (WHENWHERE_KAFKA) must be host:port[,host:port], with no scheme or password.")
    # Ignoring the files would send the password and everyone's positions in the clear.
    if (settings.kafka_ca_file or settings.kafka_cert_file) and not settings.kafka_tls:
        raise UserError("A certificate is given for Kafka, but TLS is off. Set --kafka-tls (WHENWHERE_KAFKA_TLS).")
    login = settings.kafka_sasl, settings.kafka_username, settings.kafka_password.get_secret_value()
    if any(login) and not all(login):
        raise UserError("SASL needs all of --kafka-sasl, --kafka-username and WHENWHERE_KAFKA_PASSWORD.")


def _tls_context(settings: ServerSettings) -> ssl.SSLContext:
    files = settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file
    try:
        context: ssl.SSLContext = create_ssl_context(cafile=files[0], certfile=files[1], keyfile=files[2])
    except OSError as error:
        names = ", ".join(str(file) for file in files if file)
        raise UserError(f"Cannot read Kafka's TLS files as PEM: {names} ({error.strerror}).") from None
    if settings.kafka_ca_file:
        # The default refuses an authority made with a plain `openssl req -x509`.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


async def _bootstrap(admin: AIOKafkaAdminClient) -> None:
    """aiokafka only logs why a broker refused it; what it raises says "unable to bootstrap"."""
    causes: list[str] = []
    log = logging.getLogger("aiokafka")

    def keep_quietly(record: logging.LogRecord) -> bool:
        causes.append(record.getMessage().rstrip(": "))
        return False

    log.addFilter(keep_quietly)
    try:
        await admin.start()
    except KafkaConnectionError as error:
        raise KafkaConnectionError(causes[-1] if causes else error) from None
    finally:
        log.removeFilter(keep_quietly)


@asynccontextmanager
async def open_admin(settings: ServerSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    """A client for a command. Kafka errors inside the block become one line that says what to do."""
    admin = AIOKafkaAdminClient(**client_options(settings), request_timeout_ms=15_000)
    try:
        await _bootstrap(admin)
        yield admin
    except (TopicAuthorizationFailedError, GroupAuthorizationFailedError) as error:
        raise UserError(f"Kafka refuses a right that is needed ({error}); docs/deployment.md lists them.") from None
    except KafkaError as error:
        raise UserError(
            f"Cannot use Kafka at {settings.kafka} ({error}). "
            "Start it, or correct --kafka (WHENWHERE_KAFKA) and its TLS and SASL settings."
        ) from None
    finally:
        await admin.close()


def _is_abort_marker(_: object, control_batch: Any) -> bool:
    """aiokafka's own raises on the empty batch that compaction leaves of a transaction, and never gets past it."""
    record = next(control_batch, None)
    return record is not None and bool(ControlRecord.parse(record.key) == ABORT_MARKER)


PartitionRecords._contains_abort_marker = _is_abort_marker


class _Consumer(AIOKafkaConsumer):
    async def stop(self) -> None:
        """In a task of its own, because aiokafka's swallows a cancellation, or raises that of one of its fetches."""
        await asyncio.shield(self._stop())

    async def _stop(self) -> None:
        try:
            await super().stop()
        except asyncio.CancelledError:
            await self._client.close()


def new_consumer(settings: ServerSettings, **options: Any) -> AIOKafkaConsumer:
    """A consumer that commits nothing by itself and does not see aborted transactions."""
    return _Consumer(**client_options(settings), enable_auto_commit=False, isolation_level="read_committed", **options)
