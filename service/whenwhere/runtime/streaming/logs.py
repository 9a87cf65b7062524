"""Structured logs on standard error: JSON lines, or colour on a terminal."""

import logging
import sys
import time

import structlog
from structlog import processors, stdlib
from structlog.typing import Processor

_REPEAT_AFTER_S = 10


class _Unrepeated(logging.Filter):
    """While Kafka is down, its client logs the same few lines hundreds of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._due: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        line, now = (record.pathname, record.lineno), time.monotonic()
        if record.name.startswith("aiokafka"):
            if now < self._due.get(line, now):
                return False
            self._due[line] = now + _REPEAT_AFTER_S
        return True


def configure(level: str) -> None:
    shared: list[Processor] = [
        stdlib.add_log_level,
        stdlib.add_logger_name,
        processors.TimeStamper("iso"),
        processors.format_exc_info,
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.addFilter(_Unrepeated())
    handler.setFormatter(stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    # The libraries' debug logs quote messages, and so people's positions: they stay off at every level.
    logging.basicConfig(handlers=[handler], level=max(logging.WARNING, logging.getLevelName(level.upper())), force=True)
    logging.captureWarnings(True)
    logging.getLogger("whenwhere").setLevel(level.upper())
    structlog.configure([*shared, stdlib.ProcessorFormatter.wrap_for_formatter], logger_factory=stdlib.LoggerFactory())
