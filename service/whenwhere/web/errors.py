"""Every failure as a JSON answer that says why, and no id or position in the log."""

import traceback
from pathlib import Path

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from typing_extensions import TypedDict

from whenwhere.errors import UnknownPerson, UserError
from whenwhere.runtime.storage.connection import REDIS_ERRORS

_log = structlog.get_logger()


class Problem(TypedDict):
    error: str


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound:
        return _problem(404, "There is no such path. /api/openapi.json lists them.")
    except web.HTTPException:
        raise
    except Refusal as error:
        return _problem(error.status, str(error))
    except ValidationError as error:
        first = error.errors()[0]
        return _problem(400, ": ".join([*map(str, first["loc"]), first["msg"]]))
    except UserError as error:
        return _problem(404 if isinstance(error, UnknownPerson) else 400, str(error))
    except REDIS_ERRORS:
        return _problem(503, "This worker cannot read Redis just now.")
    except Exception as error:
        # Its text could quote a person's data.
        frames = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        _log.error("a web request failed", error=type(error).__name__, frames=frames)
        return _problem(500, "The request failed inside the worker, whose log says where.")


def _problem(status: int, reason: str) -> web.Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return web.json_response(Problem(error=reason), status=status, headers=headers)
