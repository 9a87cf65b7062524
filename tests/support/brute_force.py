"""The rules of a meeting, written as plainly as possible: no grid, no running sums, nothing dropped."""

from collections import defaultdict
from math import asin, cos, radians, sin, sqrt

HALF_LIFE_S, MIN_DENSITY, PRESENCE_S, REACH_M = 1800, 0.25, 4 * 3600, 100


def haversine_m(a, b):
    (lat1, lon1), (lat2, lon2) = map(radians, a), map(radians, b)
    h = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return 2 * 6_371_008.8 * asin(sqrt(h))


class Group:
    def __init__(self, user, time, position):
        self.founder, self.start, self.anchor = user, time, position
        self.seen, self.at = {user: time}, {}

    def density(self, time):
        return round(sum(0.5 ** ((time - seen) / HALF_LIFE_S) for seen in self.seen.values()), 9)

    def in_reach(self, through, time, position):
        present = [user for user, seen in self.seen.items() if time - seen <= PRESENCE_S]
        is_open = self.density(time) >= MIN_DENSITY and (not self.at or len(present) >= 2)
        return is_open and through in present and haversine_m(self.anchor, position) <= REACH_M


def memberships(check_ins, friendships):
    """The sorted (user, at, start) of every membership."""
    friends_of = defaultdict(set)
    for user, friend, *_ in friendships:
        friends_of[user].add(friend)
        friends_of[friend].add(user)
    current, meetings = {}, []
    for time, user, *position in sorted({(one.time, one.user_id, one.lat, one.lon) for one in check_ins}):
        known = {who: current[who] for who in sorted({user, *friends_of[user]}) if who in current}
        near = {who: group for who, group in known.items() if group.in_reach(who, time, position)}
        friends = [group for who, group in near.items() if who != user]
        lone = sorted((group for group in friends if not group.at), key=lambda group: (group.start, group.founder))
        if user in near and near[user].at:
            meeting = near[user]
        elif joinable := [group for group in friends if group.at]:
            meeting = min(joinable, key=lambda group: (-group.density(time), group.start))
        elif lone:
            meetings.append(meeting := lone[0])
        else:
            current[user] = Group(user, time, position)
            continue
        for who, seen in [*((group.founder, group.start) for group in lone), (user, time)]:
            meeting.seen[who] = seen
            meeting.at.setdefault(who, time)
            current[who] = meeting
    return sorted((user, at, meeting.start) for meeting in meetings for user, at in meeting.at.items())
