"""Connecting to Kafka."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context

from whenwhere.errors import UserError
from whenwhere.settings import ServerSettings


def client_options(settings: ServerSettings) -> dict[str, Any]:
    """The keyword arguments that every aiokafka client takes."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka.split(","),
        "client_id": "whenwhere",
        "security_protocol": "SSL" if settings.kafka_tls else "PLAINTEXT",
    }
    if settings.kafka_tls:
        options["ssl_context"] = create_ssl_context(
            cafile=settings.kafka_ca_file, certfile=settings.kafka_cert_file, keyfile=settings.kafka_key_file
        )
    if settings.kafka_sasl:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


@asynccontextmanager
async def open_admin(settings: ServerSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    """A client for a command. Kafka errors inside the block become one line that says what to do."""
    admin = AIOKafkaAdminClient(**client_options(settings), request_timeout_ms=15_000)
    try:
        await admin.start()
        yield admin
    except KafkaError as error:
        raise UserError(
            f"Cannot use Kafka at {settings.kafka} ({error}). "
            "Start it, or correct --kafka (WHENWHERE_KAFKA) and its TLS and SASL settings."
        ) from None
    finally:
        await admin.close()


def new_consumer(settings: ServerSettings, **options: Any) -> AIOKafkaConsumer:
    """A consumer that commits nothing by itself and does not see aborted transactions."""
    return AIOKafkaConsumer(
        **client_options(settings), enable_auto_commit=False, isolation_level="read_committed", **options
    )
