"""The visits that some check-ins and fixes amount to, without looking for meetings."""

from collections.abc import Iterable

import numpy as np

from whenwhere.intake.phones import Phones
from whenwhere.messages.inputs import CheckIn
from whenwhere.messages.sightings import ARRIVED, CHECKED_IN, RETRACTED
from whenwhere.places.scheme import Places
from whenwhere.settings import MeetingSettings


def visits_of(check_ins: Iterable[CheckIn], places: Places) -> list[tuple[str, float, int]]:
    """The person, time and place of each, from records in time order."""
    records = list(check_ins)
    rows, _ = Phones(MeetingSettings()).follow(records, np.full(len(records), -np.inf))
    made = [(records[order], kind, first) for order, kind, first in rows[["order", "kind", "first"]].tolist()]
    venues = [source.venue_id if kind == CHECKED_IN else "" for source, kind, _ in made]
    retracted = {(source.user_id, first) for source, kind, first in made if kind == RETRACTED}
    return [
        (source.user_id, first, place)
        for (source, kind, first), place in zip(
            made, places.locate_all(rows["lat"].tolist(), rows["lon"].tolist(), venues), strict=True
        )
        if kind == ARRIVED or (kind == CHECKED_IN and (source.user_id, first) not in retracted)
    ]
