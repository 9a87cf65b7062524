"""The real entropy of one sequence of visits."""

import json
import subprocess
from collections.abc import Callable, Collection
from operator import attrgetter
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from benchmarks.bench import Bench
from benchmarks.environments import PEERS, python_for
from benchmarks.tables import Table, Unavailable
from benchmarks.timing import best_us
from whenwhere.forecast.predictability.entropy import real_entropy
from whenwhere.forecast.predictability.labels import label
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.places import places_of
from whenwhere.settings import PlaceSettings

METHOD = (
    "CPU time on 20,000 visits of gowalla-1000, one person's after another, whole and cut into twenty; best of "
    "five, and one run of scikit-mobility. Both peers are timed in their inner function, without data frames. "
    "fastmob's estimator gives slightly different values."
)
LENGTHS = 1000, 20_000
_SKMOB_PATIENCE_S = 90

_Sequences = NDArray[np.int64]


def compare_entropy(bench: Bench, check_ins: list[CheckIn]) -> Table:
    places, by_person = places_of(PlaceSettings()), sorted(check_ins, key=attrgetter("user_id"))[: max(LENGTHS)]
    visits = np.array([places.locate(check_in.lat, check_in.lon) for check_in in by_person])
    table = Table("Real entropy", notes=[METHOD])
    for length in LENGTHS:
        timers = {"whenwhere": _ours, "fastmob": _fastmob}
        if bench.peers and not (bench.quick and length == max(LENGTHS)):
            timers["scikit-mobility"] = _skmob
        part = Table(table.title)
        for name, timer in timers.items():
            with bench.attempt(table, f"{name} on {length:,} visits"):
                took_us, bits = timer(visits.reshape(-1, length))
                part.rows.append({"Visits": length, "Library": name, "Bits": bits, "µs": took_us})
        table.rows += part.with_ratio("µs", "Times whenwhere").rows
    return table


def _ours(sequences: _Sequences) -> tuple[float, float]:
    return _time(lambda visits: real_entropy(label(visits)), sequences)


def _fastmob(sequences: _Sequences) -> tuple[float, float]:
    import pyarrow as pa
    from fastmob._core import real_entropy_users

    ends = pa.array([sequences.shape[1]], pa.uint64())
    labelled = [pa.array(np.unique(visits, return_inverse=True)[1], pa.uint32()) for visits in sequences]
    return _time(lambda labels: pa.array(real_entropy_users(labels, ends, False))[0].as_py(), labelled)


def _skmob(sequences: _Sequences) -> tuple[float, float]:
    command = [python_for("skmob_entropy", "--no-deps"), PEERS / "skmob_entropy.py"]
    labels = json.dumps([np.unique(visits, return_inverse=True)[1].tolist() for visits in sequences])
    try:
        return json.loads(subprocess.check_output(command, input=labels, text=True, timeout=_SKMOB_PATIENCE_S))
    except subprocess.TimeoutExpired:
        raise Unavailable(f"it took over {_SKMOB_PATIENCE_S} s") from None


def _time(entropy: Callable[..., float], sequences: Collection) -> tuple[float, float]:
    """The mean time and the mean entropy."""
    return best_us(lambda: list(map(entropy, sequences)), len(sequences)), fmean(map(entropy, sequences))
