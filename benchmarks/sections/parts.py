"""The filter, the entropy estimate and the two detectors, each beside other libraries."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.parts.detection import compare_detection
from benchmarks.parts.entropy import compare_entropy
from benchmarks.parts.filtering import compare_filtering
from benchmarks.parts.stays import compare_stays
from benchmarks.tables import Table


def measure(bench: Bench) -> Iterator[Table]:
    load = bench.loads.gowalla.first(30_000) if bench.quick else bench.loads.gowalla
    check_ins, friendships = list(load.check_ins()), list(load.friendships())
    yield compare_filtering(bench, check_ins, friendships)
    yield compare_entropy(bench, check_ins)
    yield compare_detection(bench, check_ins, friendships)
    yield compare_stays(bench)
