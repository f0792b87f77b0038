"""Linear's CSV export."""

import re
from functools import cache

from tracker.imports.intake import Intake, Unreadable, describe, someone
from tracker.imports.records import Record
from tracker.imports.table import FORMULA, Header, Row, Table, unguard
from tracker.imports.words import STATES, State, fold, progress, vocabulary

COLUMNS = vocabulary({"title": "title", "id": "id", "canceled": "canceled, cancelled"})
_OWN_HEADINGS = {"team", "cyclenumber", "cyclename", "parentissue", "canceled", "archived", "triaged", "roadmaps"}
_DETAILS = ("Project", "Project Milestone", "Milestone", "Cycle Name", "Estimate", "Related to", "Duplicate of")
_DATES = ("created", "updated", "completed", "canceled", "archived", "duedate")
_SOURCES = {
    "description": ("description",),
    "state": ("status", "completed", "canceled", "archived"),
    "priority": ("priority",),
    "labels": ("labels",),
    "parent": ("parentissue",),
    "blockers": ("blockedby",),
    "creator": ("creator",),
    "assignee": ("assignee",),
    "comments": (),
    "created_at": ("created",),
    "updated_at": ("updated",),
    "closed_at": ("completed", "canceled", "archived"),
}
_FORMULA = re.compile(f"{FORMULA.pattern}|[<>≤≥±]")
_NUMBERED_PRIORITIES = {"0": "", "1": "urgent", "2": "high", "3": "medium", "4": "low"}


def recognises(headings: list[str]) -> bool:
    names = set(map(fold, headings))
    return {"id", "title"} <= names and len(names & _OWN_HEADINGS) > 1


def read(table: Table, intake: Intake) -> None:
    if not {"id", "title"} <= set(map(fold, table.headings)):
        raise Unreadable('Linear\'s export has the columns "ID" and "Title". Read this file with --from csv.')
    absent = cache(lambda header: Header.lacks(header, _SOURCES))
    for row in table.rows(COLUMNS, intake, dates=_DATES, exact=True):
        unguard(row, _FORMULA)
        if row.word("id"):
            intake.add(_record(row, absent(row.header), intake))
        else:
            intake.skip(row.place, "It has no ID.")


def _record(row: Row, absent: frozenset[str], intake: Intake) -> Record:
    name, priority, parent = row.word("id"), row.word("priority"), row.word("parentissue")
    state = None if "state" in absent else _state(row, intake)
    ends = ("completed", "canceled", "archived") if state in ("done", "cancelled") else ()
    details = [
        ("Status", progress(row.word("status"), state)),
        *((heading, row.word(fold(heading))) for heading in _DETAILS),
        ("Due", intake.day(row.word("duedate"))),
        ("Archived", intake.day(row.word("archived"))),
    ]
    return Record(
        place=row.place,
        key=intake.key(name),
        vague=intake.is_vague(name),
        title=row.text("title"),
        external_id=name,
        description=describe(row.text("description"), details),
        state=state,
        priority=intake.priority(row.place, _NUMBERED_PRIORITIES.get(priority, priority)),
        labels=row.words("labels"),
        parent=intake.key(parent) if parent else None,
        blockers=[intake.key(blocker) for blocker in row.words("blockedby")],
        creator=someone(row.word("creator")),
        assignee=someone(row.word("assignee")),
        created_at=row.date("created", intake),
        updated_at=row.date("updated", intake),
        closed_at=next(filter(None, (row.date(end, intake) for end in ends)), None),
        absent=absent,
    )


def _state(row: Row, intake: Intake) -> State:
    """Teams name their own statuses, but the dates show how an issue ended. Archiving leaves the status as it was."""
    ended: State = "done" if row.word("completed") else "cancelled" if row.word("canceled") else "open"
    status = row.word("status")
    state = (
        ended if ended != "open" and fold(status) not in STATES else intake.state(row.place, status, otherwise=ended)
    )
    return "cancelled" if state == "open" and row.word("archived") else state
