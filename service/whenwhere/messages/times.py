"""Reads times as people and programs write them, and guesses neither a zone nor the order of a date."""

import logging
import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache, partial

from dateutil import parser

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.dialect import PLAIN, Dialect
from whenwhere.messages.values import ROUNDED, Unsettled, is_blank
from whenwhere.settings import DateOrder

_CLOCK = re.compile(r"(?<![\d:+])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s*([ap])\.?m\b\.?)?", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_NUMBER = re.compile(r"-?\d+([.,]\d*)?(e\+?\d+)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[T ]?(\d{4}|\d{6})(Z|[+-]\d{4})?)?")
_YEAR_FIRST = re.compile(r"(\d{4})\D\D?(\d\d?)\D\D?(\d\d?)")
_MONTH_NAME = re.compile("|".join(names[0] for names in parser.parserinfo.MONTHS), re.IGNORECASE)
_SPREADSHEET_DAYS = re.compile(r"[3-6]\d{4}([.,]\d+)?")
# dateutil reads GMT+2 as POSIX does, two hours west; JavaScript and people mean east.
_OFFSET_LABELS = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|(?<=\d{4}) \(.*\)$|(?<=\d{4}) [A-Z]{3,4}$|\[.*\]$")

EARLIEST_S = 347_155_200.0
"""1981. A clock that was never set reads 1970, or 1980 in a GPS receiver, as does an epoch divided twice."""
LATEST_S = 4_102_444_800.0  # the year 2100

_log = logging.getLogger(__name__)


def joined(day: object, time: object) -> object:
    """
    >>> joined("2012-04-03", "9:30"), joined("2012-04-03", "2012-04-03T09:30Z")
    ('2012-04-03 9:30', '2012-04-03T09:30Z')
    """
    if is_blank(day) or not (is_blank(time) or _CLOCK.match(str(time))):
        return time
    return f"{str(day).removesuffix(' 00:00:00')} {'' if is_blank(time) else time}".strip()


class TimeReader:
    """Reads one source's times. `column` gives all of a table's, should the order of day and month need settling."""

    def __init__(self, dialect: Dialect, column: Callable[[], Iterable[object]] = tuple) -> None:
        self._dialect, self._column = dialect, column
        # dateutil is slow, so it sees each day once and not each row.
        self._midnight = lru_cache(1 << 16)(self._parse_day)

    def read(self, cell: object, utc: bool = False, need_clock: bool = True) -> float | None:
        """Epoch seconds, to the microsecond, or None for a blank.

        >>> {PLAIN_TIMES.read(cell) for cell in ("2024-05-17 18:30:00+00", 1715970600000000.0, "17 May 2024 6:30 pm Z")}
        {1715970600.0}
        """
        if type(cell) is float and cell >= EARLIEST_S:
            return _epoch(cell)
        text = str(cell)
        # fromisoformat skips an AM or PM that stands between a fraction and an offset.
        if text[10:14:3] in ("T:", " :") and "M" not in text and "m" not in text:
            try:
                time = datetime.fromisoformat(text)
            except ValueError:
                pass
            else:
                return (time if time.tzinfo else self._localise(time, utc)).timestamp()
        if is_blank(cell):
            return None
        text = text.strip().removesuffix(".0")
        if compact := _COMPACT.fullmatch(text):
            *day, clock, offset = compact.groups("")
            text = f"{'-'.join(day)} {':'.join(re.findall('..', clock))}{offset}"
        try:
            found = self._number(text, need_clock) if _NUMBER.fullmatch(text) else self._spelled(text, need_clock)
        except (ValueError, ArithmeticError) as error:
            if isinstance(error, InvalidMessage):
                raise
            raise InvalidMessage("time", "time: is not a date and time such as 2024-05-17T18:30Z") from None
        if isinstance(found, datetime):
            return (found if found.tzinfo else self._localise(found, utc)).timestamp()
        return found

    def _number(self, text: str, need_clock: bool) -> datetime | float:
        if ROUNDED.fullmatch(text):
            raise InvalidMessage("time", "time: a spreadsheet has rounded it; export it with all its digits")
        number = float(text.replace(",", "."))
        if _SPREADSHEET_DAYS.fullmatch(text):
            time = datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))  # noqa: DTZ001
            return self._spelled(str(time.date()), need_clock) if text.isdigit() else time
        return _epoch(number)

    def _spelled(self, text: str, need_clock: bool) -> datetime:
        clock = _CLOCK.search(text, endpos=100)
        if not clock:
            day = self._midnight(f"{text} 00:00:00")
            if need_clock:
                raise InvalidMessage("time", "time: has no time of day")
            return day
        hours, minutes, seconds, half = clock.groups("")
        hour = int(hours)
        if half and hour <= 12:
            hour = hour % 12 + 12 * (half in "pP")
        second, microsecond = divmod(round(float(seconds.replace(",", ".") or 0) * 1e6), 1_000_000)
        day = self._midnight(f"{text[: clock.start()]}00:00:00{text[clock.end() :]}")
        return datetime(day.year, day.month, day.day, hour, int(minutes), second, microsecond, day.tzinfo)

    def _parse_day(self, text: str) -> datetime:
        if len(text) > 100:
            raise ValueError
        text = _OFFSET_LABELS.sub("", _NUMERIC_DATE.sub(self._year_first, text))
        # dateutil fills in what is missing from the default, so two defaults show whether anything was.
        parse = partial(parser.parse, text, tzinfos=_zone, yearfirst=self._dialect.date_order == "ymd")
        day = parse(default=datetime.min)  # noqa: DTZ901
        if day != parse(default=datetime(4, 3, 3)) or day.hour or day.minute:  # noqa: DTZ001
            raise ValueError
        # It also takes bare numbers in whichever order fits, so that 2012-13-04 would be in April.
        numbers = _YEAR_FIRST.search(text)
        if not (_MONTH_NAME.search(text) or (numbers and date(*map(int, numbers.groups())) == day.date())):
            raise ValueError
        return day

    def _year_first(self, found: re.Match[str]) -> str:
        first, _, second, last = found.groups()
        order = self._dialect.date_order or self._order
        if order == "ymd" and len(last) == 2:
            return str(date(2000 + int(first), int(second), int(last)))
        if order not in ("dmy", "mdy") and int(first) != int(second):
            raise Unsettled("time", "time: could be day-first or month-first; pass --date-order dmy or mdy")
        day, month = (first, second) if order == "dmy" else (second, first)
        return str(date(int(last) + 2000 * (len(last) == 2), int(month), int(day)))

    @cached_property
    def _order(self) -> DateOrder | None:
        """A number over 12 can only be a day."""
        dates = filter(None, (_NUMERIC_DATE.search(str(cell), endpos=100) for cell in self._column()))
        pairs = {(int(found[1]), int(found[3])) for found in dates}
        day_first = any(second <= 12 < first <= 31 for first, second in pairs)
        month_first = any(first <= 12 < second <= 31 for first, second in pairs)
        if day_first and month_first:
            raise UserError("has both day-first and month-first dates; pass --date-order dmy or mdy")
        if not (day_first or month_first):
            return None
        order: DateOrder = "dmy" if day_first else "mdy"
        _log.warning("reading dates as --date-order %s, since some days are over 12", order)
        return order

    def _localise(self, time: datetime, utc: bool) -> datetime:
        zone = UTC if utc else self._dialect.timezone
        if zone is None:
            raise Unsettled("time", "time: has no zone; name one, as in --timezone UTC or Europe/Paris")
        if not utc and zone.utcoffset(time) != zone.utcoffset(time.replace(fold=1)):
            raise InvalidMessage("time", f"time: a clock change in {zone} skips or repeats it; add its offset")
        return datetime.combine(time, time.time(), zone)


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    if name and offset_s is None:
        raise InvalidMessage("time", "time: zone abbreviations are ambiguous; write an offset such as -05:00")
    return None if offset_s is None else timezone(timedelta(seconds=offset_s))


def _epoch(number: float) -> float:
    """Since 1981 no two of the usual units have given the same numbers."""
    if not -LATEST_S * 1e3 < number < LATEST_S * 1e9:
        raise InvalidMessage("time", "time: is no epoch in seconds, milli-, micro- or nanoseconds")
    micros = 1e6 if abs(number) < 2e10 else 1e3 if number < 2e13 else 1 if number < 2e16 else 1e-3
    return round(number * micros) / 1e6


PLAIN_TIMES = TimeReader(PLAIN)
