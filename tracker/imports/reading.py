"""From a file's bytes to its issues: tells the format, and hands the file to that format's reader."""

from datetime import tzinfo
from typing import Any

from tracker.client.text import decode
from tracker.imports import baton, beads, github, jira, linear, plain
from tracker.imports.dates import Dates, Order
from tracker.imports.entries import Entry, is_json, objects
from tracker.imports.intake import Intake, Unreadable
from tracker.imports.records import Reading
from tracker.imports.table import Table

__all__ = ["KINDS", "Unreadable", "read"]

KINDS = ("github", "jira", "linear", "beads", "csv", "baton")
_TABLES = {"jira": jira.read, "linear": linear.read, "csv": plain.read}
_DOCUMENTS = {"github": github.read, "beads": beads.read}
_HEADINGS = jira.COLUMNS | plain.COLUMNS
_SAVE_AS_CSV = 'Open it and save it as "CSV UTF-8".'
_SIGNATURES = {
    b"PK\x03\x04": f"This is a workbook (.xlsx, .ods) or a zip archive. {_SAVE_AS_CSV} An archive must be unpacked.",
    b"\xd0\xcf\x11\xe0": f"This is an Excel workbook (.xls). {_SAVE_AS_CSV}",
    b"\x1f\x8b": "This file is compressed with gzip. Unpack it first.",
    b"SQLite format 3": "This is a database. Export its issues first, with `bd export` for Beads.",
}


def read(
    data: bytes,
    *,
    kind: str | None = None,
    date_order: Order | None = None,
    zone: tzinfo | None = None,
    project: str | None = None,
) -> Reading:
    """Raises Unreadable where nothing can be imported. Any smaller fault is one of the reading's problems."""
    if kind and kind not in KINDS:
        raise Unreadable(f"--from takes one of {', '.join(KINDS)}.")
    text = _text(data)
    intake = Intake(Dates(date_order, zone), project)
    if is_json(text):
        if kind in _TABLES:
            raise Unreadable(f"This is JSON, but --from {kind} reads CSV. Export as CSV, or leave --from out.")
        _read_json(text, kind, intake)
    elif kind and kind not in _TABLES:
        raise Unreadable(f"This is not JSON, which --from {kind} reads. Leave --from out if it is a CSV file.")
    else:
        table = Table(text, _HEADINGS)
        told = "jira" if jira.recognises(table.headings) else "linear" if linear.recognises(table.headings) else "csv"
        intake.reading.kind = kind or told
        _TABLES[intake.reading.kind](table, intake)
    return intake.finish()


def _text(data: bytes) -> str:
    for signature, message in _SIGNATURES.items():
        if data.startswith(signature):
            raise Unreadable(message)
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(
            f"Line {line} is not UTF-8. The file is in another encoding, such as Windows-1252, or was cut off there. "
            'Save it again as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None
    if not text.strip():
        raise Unreadable("The file is empty. Export it again.")
    if text.lstrip()[:9].lower().startswith(("<?xml", "<!doctype", "<html", "<rss")):
        raise Unreadable("This is XML or a web page. Export the issues as CSV or JSON.")
    return text


def _read_json(text: str, kind: str | None, intake: Intake) -> None:
    found = list(objects(text, intake))
    if not found and intake.reading.problems:
        first = intake.reading.problems[0]
        raise Unreadable(f"No issue could be read. At {first.place}: {first.message} Export the file again.")
    intake.reading.kind = kind = kind or _kind_of([raw for _, raw in found])
    if kind == "baton":
        _read_own(found, intake)
    else:
        _DOCUMENTS[kind]([Entry(raw, place, intake) for place, raw in found], intake)


def _read_own(found: list[tuple[str, dict[str, Any]]], intake: Intake) -> None:
    for place, raw in found:
        try:
            intake.add(baton.record(raw, place))
        except ValueError as error:
            intake.skip(place, str(error))


def _kind_of(found: list[dict[str, Any]]) -> str:
    members = {name.strip().lower() for raw in found[:1000] for name in raw}
    if any(raw.get("_type") == baton.TYPE for raw in found):
        return "baton"
    if members & {"_type", "issue_type"} or ({"id", "status"} <= members and not members & {"number", "state"}):
        return "beads"
    if "title" in members or not found:
        return "github"
    if "fields" in members:
        raise Unreadable("This looks like JSON from Jira's API. Export the issues from Jira as CSV.")
    raise Unreadable('No object in this JSON has a "title". With `gh`, name it among the fields of --json.')
