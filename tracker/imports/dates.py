"""Dates as trackers write them and as spreadsheets write them again."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal

from tracker.imports.words import fold, vocabulary

Order = Literal["dmy", "mdy"]

_MONTHS = vocabulary(
    {
        1: "jan, january, janv, janvier, ene, enero, janeiro, januar",
        2: "feb, february, févr, fév, février, febrero, fevereiro, februar",
        3: "mar, march, mars, marzo, março, mär, mrz, märz",
        4: "apr, april, avr, avril, abr, abril",
        5: "may, mai, mayo, maio",
        6: "jun, june, juin, junio, junho, juni",
        7: "jul, july, juil, juillet, julio, julho, juli",
        8: "aug, august, août, ago, agosto",
        9: "sep, sept, september, septembre, septiembre, set, setembro",
        10: "oct, october, octobre, octubre, out, outubro, okt, oktober",
        11: "nov, november, novembre, noviembre, novembro",
        12: "dec, december, décembre, dic, diciembre, dez, dezembro, dezember",
    }
)
_LONGEST = 120
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)|(?:19|20)\d{6}(?:T|$)")
_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b")
_DAYS = [
    re.compile(r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?|[^\W\d]+)[-/.月] ?(?P<day>\d\d?)日?"),
    re.compile(
        r"(?:[^\W\d]+\.?,? )?(?P<day>\d\d?)(?:st|nd|rd|th)?(?: de |[-/. ]+)(?P<month>[^\W\d]+)(?: de |[-/., ]+)"
        r"(?P<year>\d{4}|\d\d)(?![\d:])"
    ),
    re.compile(r"(?:[^\W\d]+,? )?(?P<month>[^\W\d]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"),
]
_TIME = re.compile(
    r"(?:(?:,? at |,? |T)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?(?: ?([ap])\.? ?m\.?)?)?"
    r" ?(Z|UTC|GMT)?(?: ?([-+])(\d\d?):?([0-5]\d)?)?(?: \(.*\))?",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_UNIX = re.compile(r"\d{10}(?:\d{3})?")
_NO_ZONE = "Times with no zone were read as UTC. --timezone names another, for issues that are not yet imported."


class Ambiguous(ValueError):
    """Either of the first two numbers could be the month."""


class Dates:
    def __init__(self, order: Order | None, zone: tzinfo | None) -> None:
        self._order = order
        self._zone = zone
        self.assumptions: dict[str, None] = {}  # what the reader is to be told, each once

    def survey(self, texts: Iterable[str]) -> None:
        """Takes the order of day and month from a file's dates, if some show it and none disagree."""
        if self._order:
            return
        shown: set[Order] = set()
        for found in filter(None, map(_NUMBERS.match, texts)):
            first, second = int(found[1]), int(found[2])
            if 0 < min(first, second) <= 12 < max(first, second) <= 31:
                shown.add("dmy" if first > 12 else "mdy")
        if len(shown) == 1:
            self._order = shown.pop()

    def moment(self, text: str) -> datetime:
        """In UTC. Raises ValueError."""
        written = self.as_written(text)
        if not written.tzinfo:
            written = written.replace(tzinfo=self._zone or UTC)
            if not self._zone:
                self.assumptions[_NO_ZONE] = None
        if not 1900 < written.year < 9999:
            raise ValueError(text)
        return written.astimezone(UTC)

    def as_written(self, text: str) -> datetime:
        """With a zone only if the text has one. Raises ValueError."""
        if len(text) > _LONGEST:
            raise ValueError(text)
        if _ISO.match(text):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass  # the time may still be one that _TIME knows, such as "3:00 PM"
        text = " ".join(text.split())
        if found := _NUMBERS.match(text):
            day, month = self._day_and_month(int(found[1]), int(found[2]))
            if len(found[3]) == 2:
                self.assumptions["Dates of three short numbers were read with the year last."] = None
            return _at(found[3], month, day, text[found.end() :])
        for pattern in _DAYS:
            if found := pattern.match(text):
                name = found["month"]
                month = int(name) if name.isdecimal() else _MONTHS.get(fold(name), 0)
                return _at(found["year"], month, int(found["day"]), text[found.end() :])
        if _SERIAL.fullmatch(text):
            self.assumptions["Dates such as 45000 were read as a spreadsheet's count of days since 1900."] = None
            return _at("1899", 12, 30, "") + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        if _UNIX.fullmatch(text):
            return datetime.fromtimestamp(int(text[:10]), UTC)
        raise ValueError(text)

    def _day_and_month(self, first: int, second: int) -> tuple[int, int]:
        if not self._order and first != second and 0 < first <= 12 and 0 < second <= 12:
            raise Ambiguous
        day_first = self._order == "dmy" if self._order else first > 12
        return (first, second) if day_first else (second, first)


def _at(year: str, month: int, day: int, time: str) -> datetime:
    found = _TIME.fullmatch(time)
    if not found:
        raise ValueError(time)
    hours, minutes, seconds, half, utc, sign, zone_hours, zone_minutes = found.groups("")
    hour = int(hours or 0)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in "pP" else 0)
    zone = UTC if utc else None
    if sign:
        zone = timezone(timedelta(hours=int(sign + zone_hours), minutes=int(sign + (zone_minutes or "0"))))
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900  # as POSIX has it
    return datetime(century + int(year), month, day, hour, int(minutes or 0), int(seconds or 0), tzinfo=zone)
