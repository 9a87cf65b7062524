"""Arguments that several commands take."""

from collections.abc import Callable
from pathlib import Path

import click

from whenwhere.cli.options import Command
from whenwhere.errors import UserError
lazy from whenwhere.errors import InvalidMessage
lazy from whenwhere.messages.inputs import parse_erasure

NO_FRIENDS = "Only friends meet, so without --friends there will be no predictions."

Decorator = Callable[[Command], Command]


def check_ins_file(required: bool = True) -> Decorator:
    return click.argument("checkins", required=required, type=click.Path(path_type=Path))


def friends_file(required: bool = False) -> Decorator:
    return click.option("--friends", required=required, type=click.Path(path_type=Path), help="File of friendships.")


def out_folder(contents: str) -> Decorator:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", required=True, type=folder, help=f"Folder for {contents}.")


def moment(flag: str, text: str) -> Decorator:
    return click.option(flag, metavar="TIME", type=click.DateTime(["%Y-%m-%dT%H:%M:%S%z"]), help=text)


def _valid_user(_: click.Context, __: click.Parameter, user: str) -> str:
    try:
        return parse_erasure({"user_id": user})
    except InvalidMessage as error:
        raise UserError(str(error)) from None


user_id = click.argument("user", callback=_valid_user)
