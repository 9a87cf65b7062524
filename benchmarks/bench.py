"""What the sections share: a broker, a scratch folder, the loads, and runs that several of them report."""

import logging
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import click

from benchmarks.backlog import Backlog, work_off
from benchmarks.deployment import Deployment
from benchmarks.loads import Load, Loads, simulated
from benchmarks.release import Release
from benchmarks.tables import Table, Unavailable
from tests.support.servers import Kafka, Redis


class Bench:
    def __init__(
        self, stack: ExitStack, data: Path, quick: bool, only: tuple[str, ...], peers: bool, rounds: int
    ) -> None:
        self.rounds, self.contenders = rounds, [Deployment, Release] if peers else [Deployment]
        self.rounds_method = f"Each ran {rounds} times, in turn. A cell has the median, then the least and the most."
        self.data, self.quick, self.only, self.peers = data, quick, only, peers
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="whenwhere-benchmarks-")))
        self.loads = Loads(data, quick)
        self.failures: list[str] = []
        self._stack = stack
        self._backlogs: dict[tuple[str, str, int], Backlog] = {}

    @cached_property
    def kafka(self) -> Kafka:
        """A broker that has carried one load, so that neither Java nor numba compiles in a timed run."""
        kafka = self._stack.enter_context(Kafka())
        for kind in self.contenders:
            with Redis() as redis, kind(kafka, redis, self.folder) as deployment:
                work_off(deployment, simulated(1000, hours=120))
        return kafka

    @contextmanager
    def deployment(self, kind: type[Deployment] = Deployment) -> Iterator[Deployment]:
        """New topics and an empty Redis."""
        with Redis() as redis, kind(self.kafka, redis, self.folder) as deployment:
            yield deployment

    def backlog(self, load: Load, kind: type[Deployment] = Deployment, number: int = 0) -> Backlog:
        """One worker's run through a load. Each round is run once, whichever sections report it."""
        if (key := (load.name, kind.name, number)) not in self._backlogs:
            with self.deployment(kind) as deployment:
                self._backlogs[key] = work_off(deployment, load)
        return self._backlogs[key]

    @contextmanager
    def attempt(self, table: Table, what: str) -> Iterator[None]:
        """If this fails or lacks something, the table says so and the section goes on."""
        click.echo(f"{table.title}: {what}", err=True)
        try:
            yield
        except (Unavailable, ModuleNotFoundError) as reason:
            table.notes.append(f"Not measured: {what} ({reason}).")
        except Exception as error:
            traceback.print_exc()
            self.failures.append(what)
            table.notes.append(f"Failed: {what} ({type(error).__name__}; see standard error).")


@contextmanager
def open_bench(data: Path, quick: bool, only: tuple[str, ...], peers: bool, rounds: int) -> Iterator[Bench]:
    # The producer warns of each retry while a new topic finds its leader.
    logging.getLogger("aiokafka").setLevel(logging.ERROR)
    with ExitStack() as stack:
        yield Bench(stack, data, quick, only, peers, rounds)
