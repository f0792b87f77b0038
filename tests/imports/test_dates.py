from zoneinfo import ZoneInfo

import pytest

from tests.imports.files import faults, said, sheet, utc
from tracker.imports.reading import Unreadable, read


def dated(*dates, **options):
    return read(sheet(["id", "title", "created"], *([n, "A", date] for n, date in enumerate(dates))), **options)


def created(reading):
    return [record.created_at for record in reading.records]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25 14:30",
        "2024-03-25 2:30 PM",
        "2024-03-25 15:30:00 +0100",
        "2024/3/25 14:30:00 UTC",
        "25.03.2024 14:30",
        "3/25/24 2:30\u202fPM",
        "25-Mar-24 14:30",
        "25 de marzo de 2024, 14:30",
        "March 25th, 2024 at 2:30pm",
        "Mon, 25 Mar 2024 11:00:00 -0330",
        "45376,604167",
        "1711377000",
    ],
)
def test_spellings_of_one_moment(text):
    assert created(dated(text)) == [utc(2024, 3, 25, 14, 30)]


@pytest.mark.parametrize("text", ["soon", "2024-02-30", "31/31/2024", "2024-03-25 14:30 CST", "0001-01-01T00:00+05:00"])
def test_bad_date_costs_only_itself(text):
    reading = dated(text)
    assert (created(reading), faults(reading)) == ([None], [("line 2", False)])


@pytest.mark.parametrize("others", [[], ["13/01/2024", "01/13/2024"]])
def test_ambiguous_date_stops_the_reading(others):
    with pytest.raises(Unreadable, match=r'"01/02/2024" \(line 2\).*--dates dmy'):
        dated("01/02/2024", *others)


def test_order_comes_from_the_option_or_from_another_date():
    assert created(dated("01/02/2024", "13/02/2024"))[0] == utc(2024, 2, 1)
    assert created(dated("01/02/2024", "02/13/2024"))[0] == utc(2024, 1, 2)
    assert created(dated("01/02/2024", "13/02/2024", date_order="mdy")) == [utc(2024, 1, 2), None]


def test_assumptions_are_said_once():
    reading = dated("25/03/99", "26/03/24")
    assert created(reading) == [utc(1999, 3, 25), utc(2024, 3, 26)]
    assert said(reading).count("--timezone") == said(reading).count("year last") == 1
    reading = dated("2024-07-01 12:00", "2024-07-01T12:00Z", zone=ZoneInfo("Europe/Paris"))
    assert (created(reading), reading.problems) == ([utc(2024, 7, 1, 10), utc(2024, 7, 1, 12)], [])
