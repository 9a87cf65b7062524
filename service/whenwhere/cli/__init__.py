"""The `whenwhere` command. Each subcommand is a module here, which imports its work only when it runs."""

import os
from importlib import import_module
from typing import Any

import click

from whenwhere.common.tuning import tune_process
from whenwhere.errors import UserError

_COMMANDS = [
    *("demo", "worker", "publish", "tail", "inspect", "export", "status", "forget", "rebuild", "migrate"),
    *("run", "evaluate", "study", "fit", "schemas"),
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (UserError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="whenwhere")
def main() -> None:
    """Detect when friends meet, and predict when and where each will meet next.

    Start with `whenwhere demo`. Each setting is a flag and a WHENWHERE_* variable.
    """
    tune_process()


# Before numpy is imported. The matrices are small, and after each product more threads would spin on every other core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
