import json
import os
import signal
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import click

from benchmarks.bench import Bench, open_bench
from benchmarks.machine import CACHE, describe_machine
from benchmarks.tables import Table, Unavailable
from tests.support.data import DEFAULT_DATA

SECTIONS = "throughput", "latency", "parts", "growth", "waits", "scaling"


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--quick", is_flag=True, help="Small loads: shows that all works, but the figures are rough.")
@click.option("--load", "loads", multiple=True, help="Only throughput loads with this in their name.")
@click.option(
    "--no-peers", is_flag=True, help="Leave out the earlier commit, and peers that are programs of their own."
)
@click.option("--rounds", type=click.IntRange(1), default=3, help="How many times those that are compared run in turn.")
@click.option(
    "--data",
    envvar="TEST_DATA",
    type=click.Path(path_type=Path),
    default=DEFAULT_DATA,
    help="Folder of real data sets; also TEST_DATA.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default=CACHE / "results.json",
    help="JSON file of the figures.",
)
def main(
    sections: tuple[str, ...], quick: bool, loads: tuple[str, ...], no_peers: bool, rounds: int, data: Path, out: Path
):
    """Measure SECTIONS, or all of them, and print Markdown tables. Exits with 1 if any failed."""
    _use_defaults()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    out.parent.mkdir(parents=True, exist_ok=True)
    report = {"machine": describe_machine(), "quick": quick, "sections": {}}
    click.echo(f"`{' '.join(['python -m benchmarks', *sys.argv[1:]])}` on {report['machine']}\n")
    with open_bench(data.resolve(), quick, loads, not no_peers, rounds) as bench:
        for name in sections or SECTIONS:
            report["sections"][name] = _run(name, bench)
            out.write_text(json.dumps(report, indent=1))
    click.echo(f"Wrote {out}", err=True)
    sys.exit(any("failed" in section for section in report["sections"].values()) or bool(bench.failures))


def _run(name: str, bench: Bench) -> dict:
    click.echo(f"## {name.capitalize()}\n")
    began, result = time.monotonic(), {"tables": []}
    try:
        table: Table
        for table in import_module(f"benchmarks.sections.{name}").measure(bench):
            click.echo(table.markdown() + "\n")
            result["tables"].append(vars(table))
    except Unavailable as reason:
        result["unavailable"] = str(reason)
        click.echo(f"Not measured: {reason}\n")
    except Exception as error:
        traceback.print_exc()
        result["failed"] = repr(error)
        click.echo(f"The rest of this section failed: {error!r}\n")
    return result | {"took_s": round(time.monotonic() - began)}


def _use_defaults() -> None:
    """Programs start with no settings of the developer's, and from compiled bytecode as installed ones do."""
    for name in list(os.environ):
        if name.upper().startswith("WHENWHERE_") or name == "PYTHONDONTWRITEBYTECODE":
            del os.environ[name]


main()
