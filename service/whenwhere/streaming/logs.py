"""Structured logs on standard error: JSON lines, or colour on a terminal."""

import logging
import sys

import structlog
from structlog import processors, stdlib
from structlog.typing import Processor


def configure(level: str) -> None:
    shared: list[Processor] = [
        stdlib.add_log_level,
        stdlib.add_logger_name,
        processors.TimeStamper("iso"),
        processors.format_exc_info,
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else processors.JSONRenderer()
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared))
    # The libraries' debug logs quote messages, and so people's positions: they stay off at every level.
    logging.basicConfig(
        handlers=[handler], level=max(logging.WARNING, logging.getLevelName(level.upper())), force=True
    )
    logging.getLogger("whenwhere").setLevel(level.upper())
    structlog.configure(
        [*shared, stdlib.ProcessorFormatter.wrap_for_formatter], logger_factory=stdlib.LoggerFactory()
    )
