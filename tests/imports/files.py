"""Small exports for the readers' tests."""

import csv
import io
import json
from datetime import UTC, datetime

from tracker.imports.reading import read


def sheet(*rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue().encode()


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def array(*entries, **options):
    return json.dumps(entries, **options).encode()


def records(data, **options):
    return read(data, **options).records


def titles(reading):
    return [record.title for record in reading.records]


def faults(reading):
    """The places of the problems, and whether each cost its record, without the notes on the whole file."""
    return [(problem.place, problem.skipped) for problem in reading.problems if problem.place != "file"]


def said(reading):
    return "\n".join(problem.message for problem in reading.problems)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)
