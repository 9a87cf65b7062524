"""Flags made from the settings, so that each setting is declared once."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import SecretStr, ValidationError
from pydantic.fields import FieldInfo

from whenwhere.errors import UserError
from whenwhere.settings import Settings

Command = Callable[..., None]


def with_settings(model: type[Settings]) -> Callable[[Command], Command]:
    """Give a command a flag for each field of `model`, and pass it the result as `settings`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_parsed(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in model.model_fields}
            given = {name: value for name, value in flags.items() if value not in (None, ())}
            try:
                settings = model(**given)
            except ValidationError as error:
                first = error.errors()[0]
                name = str(first["loc"][0])
                raise UserError(
                    f"{flag_of(name, model.model_fields[name])} (WHENWHERE_{name.upper()}): {first['msg']}"
                ) from None
            command(settings=settings, **arguments)

        decorated: Command = with_parsed
        for name, field in reversed(model.model_fields.items()):
            decorated = _option(name, field)(decorated)
        return decorated

    return decorate


def flag_of(name: str, field: FieldInfo) -> str:
    return "--" + (field.title or name).replace("_", "-")


def shown_default(field: FieldInfo) -> str:
    default = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
    return "" if default in (None, (), "") else str(default)


def _option(name: str, field: FieldInfo) -> Callable[[Command], Command]:
    text = f"{field.description}  [default: {default}]" if (default := shown_default(field)) else field.description
    if field.annotation is bool:
        return click.option(flag_of(name, field), is_flag=True, default=None, help=field.description)
    metavar = "|".join(get_args(field.annotation)) if get_origin(field.annotation) is Literal else "VALUE"
    return click.option(flag_of(name, field), name, metavar=metavar, multiple=field.default == (), help=text)
