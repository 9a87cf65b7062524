"""Grouping check-ins as they arrive."""

from collections import defaultdict
from math import cos, radians

from benchmarks.bench import Bench
from benchmarks.loads import chunks
from benchmarks.tables import Table
from benchmarks.timing import best_us
from whenwhere.common.table import nothing_stored
from whenwhere.detector.detector import Detector
from whenwhere.intake.endings import Endings
from whenwhere.intake.friend_graph import SentFriendship
from whenwhere.intake.intake import Intake, IntakeState
from whenwhere.intake.phones import Phones
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.places import places_of
from whenwhere.settings import EngineSettings

METHOD = (
    "CPU time on gowalla-1000. Ours is the first two stages: places and their visitors, meetings among friends, "
    "and messages. DBSTREAM learns and assigns each position, with a radius of 100 m and a clean-up every 20 "
    "points, and knows nothing of friends or time."
)
_METRES_A_DEGREE = 111_195


def compare_detection(bench: Bench, check_ins: list[CheckIn], friendships: list[Friendship]) -> Table:
    table = Table("Detection", notes=[METHOD])
    timers = {
        "whenwhere": lambda: _ours_us(check_ins, friendships),
        "River DBSTREAM, one for all": lambda: _river_us(check_ins, cell_degrees=360),
        "River DBSTREAM, one a square kilometre": lambda: _river_us(check_ins, cell_degrees=0.01),
    }
    for name, timer in timers.items():
        with bench.attempt(table, name):
            table.rows.append({"Detector": name, "µs a check-in": timer()})
    return table.with_ratio("µs a check-in", "Times whenwhere")


def _ours_us(check_ins: list[CheckIn], friendships: list[Friendship]) -> float:
    settings = EngineSettings()

    def work() -> None:
        places = places_of(settings)
        intake = Intake(settings, places, nothing_stored, IntakeState(), Endings(), Phones(settings))
        intake.befriend(list(map(SentFriendship, friendships)))
        detector = Detector(settings, places)
        for chunk in chunks(check_ins, 2000):
            detector.apply(intake.next_batch(chunk)[0])

    return best_us(work, len(check_ins), repeats=2)


def _river_us(check_ins: list[CheckIn], cell_degrees: float) -> float:
    from river.cluster import DBSTREAM

    def work() -> None:
        models = defaultdict(lambda: DBSTREAM(100, cleanup_interval=20, minimum_weight=0))
        for lat, lon in ((one.lat, one.lon) for one in check_ins):
            metres = {"y": lat * _METRES_A_DEGREE, "x": lon * _METRES_A_DEGREE * cos(radians(round(lat)))}
            model = models[round(lat / cell_degrees), round(lon / cell_degrees)]
            model.learn_one(metres)
            model.predict_one(metres)

    return best_us(work, len(check_ins), repeats=1)
