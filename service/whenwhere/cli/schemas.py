import json
from pathlib import Path

import click

lazy from whenwhere.messages.schemas import schemas


@click.command("schemas")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="Folder to write to.")
def command(out: Path) -> None:
    """Write a JSON Schema for each topic's messages."""
    out.mkdir(parents=True, exist_ok=True)
    for topic, schema in schemas().items():
        path = out / f"{topic}.json"
        path.write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
        click.echo(path)
