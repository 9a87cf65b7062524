"""Every setting. Each is a flag and a `WHENWHERE_*` variable of the same name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, FilePath, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WHENWHERE_",
        env_ignore_empty=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        defer_build=True,
        frozen=True,
    )


def _comma_separated(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


def _pairs(value: object) -> object:
    return [f"{name}={path}" for name, path in value.items()] if isinstance(value, Mapping) else _comma_separated(value)


DateOrder = Literal["dmy", "mdy", "ymd"]
_Pairs = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_pairs)]


class InputSettings(Settings):
    """How to read topics, files and Python's data alike."""

    fields: _Pairs = Field(default=(), title="field")
    """Where a check-in's field is, as in lat=coords.latitude. Repeat the flag, or use commas in the variable."""
    friend_fields: _Pairs = Field(default=(), title="friend_field")
    """The same for friendships."""
    timezone: str | None = None
    """Zone of times that carry none, such as UTC or Europe/Paris."""
    date_order: DateOrder | None = None
    """How to read dates like 01/02/2024: dmy, mdy or ymd."""


class MeetingSettings(Settings):
    """The rules of a meeting."""

    reach_m: float = Field(default=100, ge=1, le=10_000)
    """How far from a group's first check-in a friend can join it."""
    half_life_s: float = Field(default=1800, ge=1)
    """A member's weight in a group halves in this time."""
    min_density: float = Field(default=0.25, gt=0, le=1)
    """A group is open while its members' weights add up to this."""
    presence_s: float = Field(default=4 * 3600, gt=0)
    """A meeting needs two members seen within this time."""
    lateness_s: float = Field(default=3600, ge=0)
    """A meeting is published as ended once stream time is this far past its end."""
    upload_s: float = Field(default=48 * 3600, ge=0)
    """What is uploaded this far behind stream time still makes its meeting. Exact positions are kept as long."""
    stay_s: float = Field(default=480, ge=120)
    """A phone must stay within reach for this long to make a visit."""
    default_kind: Literal["auto", "check_in", "fix"] = "auto"
    """Of a record with no kind and no venue. With "auto" it is a fix if it comes in a run."""
    future_s: float = Field(default=300, ge=0)
    """A check-in further ahead of the wall clock is rejected."""


class PlaceSettings(Settings):
    """What counts as one place."""

    places: Literal["cells", "venues"] = "cells"
    """With "venues", a check-in that names a venue counts for that venue."""
    stops: Annotated[tuple[FilePath, ...], NoDecode, BeforeValidator(_comma_separated)] = ()
    """GTFS stops.txt; a place is then the nearest stop. Repeat the flag, or use commas in the variable."""
    stop_reach_m: float = Field(default=2000, gt=0)
    """Further than this from every stop, a place is an H3 cell."""
    h3_resolution: int = Field(default=9, ge=0, le=12)
    """Size of the H3 cells."""


class ModelSettings(Settings):
    """The forecasts."""

    model: Literal["adaptive", "paper"] = "adaptive"
    """The forecasting model: "adaptive", or "paper" for the published one."""
    weights: FilePath | None = None
    """A file written by `whenwhere fit`, to start from in place of the shipped weights."""
    frozen_weights: bool = False
    """Keep to the starting weights, and learn nothing from the stream."""
    top_places: int = Field(default=20, ge=1, le=100)
    """Places in each prediction."""
    min_visitors: int = Field(default=5, ge=1, le=16)
    """A place new to a person is listed only if this many people have been there, and never for under four."""
    history_visits: int = Field(default=1000, ge=3, le=100_000)
    """Check-ins kept for each person."""
    paper_fit_gaps: int = Field(default=20, ge=10)
    """Gaps before the paper model's one maximum-likelihood fit."""
    paper_xi: float = Field(default=0.8, ge=0, le=1)
    """The paper model's weight of habit against friends."""
    paper_half_life_s: float = Field(default=7 * 86400, ge=1)
    """In the paper model, a friend's check-in halves in weight in this time."""

    @property
    def learns(self) -> bool:
        return self.model == "adaptive" and not self.frozen_weights


class EngineSettings(ModelSettings, PlaceSettings, MeetingSettings, InputSettings):
    """All that decides a result, in the worker and over files alike."""


class ServerSettings(Settings):
    """Where Kafka and Redis are."""

    kafka: str = "127.0.0.1:9092"
    """Kafka brokers, as host:port[,host:port]."""
    redis: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    """Redis URL; rediss:// for TLS, redis+sentinel:// for Sentinel."""
    redis_never_evicts: bool = False
    """Vouch for a Redis that does not show its eviction policy."""
    topic_prefix: str = Field(default="", pattern=r"^[A-Za-z0-9._-]{0,200}$")
    """Goes before each topic's name and the consumer groups'."""
    key_prefix: str = Field(default="whenwhere", min_length=1)
    """Starts each Redis key."""
    kafka_tls: bool = False
    """Connect to Kafka over TLS."""
    kafka_ca_file: Path | None = None
    """Certificates to trust for Kafka, in place of the system's."""
    kafka_cert_file: Path | None = None
    """Client certificate for Kafka."""
    kafka_key_file: Path | None = None
    """Key of the client certificate."""
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    """SASL mechanism for Kafka: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."""
    kafka_username: str = ""
    """SASL user name."""
    kafka_password: SecretStr = SecretStr("")
    """SASL password; prefer the variable to the flag."""


class PublisherSettings(ServerSettings):
    """For the commands that create missing topics."""

    partitions: int = Field(default=12, ge=1, le=1024)
    """Partitions of new topics, and so the most workers that can share the work, up to 48."""
    replication: int | None = Field(default=None, ge=1)
    """Replicas of new topics. Default: three, or as many as there are brokers."""
    retention_days: float = Field(default=30, gt=0)
    """How long new check-in and output topics keep a message."""


class WebSettings(Settings):
    """The live page, the read API and the probes."""

    web_host: str = "127.0.0.1"
    """Address to listen on. Off loopback, personal data needs the token."""
    web_port: int | None = Field(default=None, ge=0, le=65535)
    """Port to listen on. Default: the first free one from 6066."""
    web_token: SecretStr | None = None
    """Bearer token for personal data; prefer the variable to the flag."""
    tile_url: str | None = None
    """Map tiles, as https://host/{z}/{x}/{y}.png. That server learns which areas are viewed."""


class ErasureSettings(ServerSettings):
    """For those who look people up among the erased."""

    erasure_key: SecretStr | None = None
    """Key for the hashes of erased ids. Default: a random one, kept in Redis."""


class WorkerSettings(ErasureSettings, EngineSettings, WebSettings, PublisherSettings):
    idle_days: float = Field(default=400, gt=0)
    """A person's state expires this long after its last change."""
    settle_s: float = Field(default=10, ge=0)
    """Old check-ins wait this long after a burst of them, for its producer's slower partitions."""
    session_timeout_s: float = Field(default=6, ge=1)
    """A silent worker loses its partitions after this time."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """Least severe level logged: debug, info, warning or error."""
