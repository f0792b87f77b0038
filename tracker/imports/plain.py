"""A CSV file that somebody made: a title column, and any others."""

import re
from collections import defaultdict
from functools import cache
from uuid import UUID

from tracker.imports.intake import Intake, describe, issue_address, shown, someone
from tracker.imports.records import Record, Remark, Someone
from tracker.imports.table import Header, Row, Table, identifier, unguard
from tracker.imports.words import PRIORITIES, STATES, fold, vocabulary

# Where a file has several names of one field, the first here counts.
COLUMNS = vocabulary(
    {
        "title": "title, issue title, summary, subject, titre, título, titel, résumé, resumen, resumo, zusammenfassung",
        "id": "id, issue id, key, identifier, number, issue number",
        "external_id": "external id",
        "baton_id": "baton id",
        "url": "url",
        "description": "description, body, text, details, notes, descripción, descrição, beschreibung",
        "state": "status, state, état, statut, estado",
        "priority": "priority, priorité, prioridad, prioridade, priorität",
        "labels": "labels, label, tags, tag",
        "parent": "parent, parent id, parent issue",
        "blockers": "blocked by, blockers, depends on",
        "creator": "creator, author, reporter, created by",
        "assignee": "assignee, assignees, assigned to, owner",
        "comments": "comment, comments",
        "created_at": "created at, created, created on, created date, date created, created at (UTC)",
        "updated_at": "updated at, updated, updated on, last updated, modified, updated at (UTC)",
        "closed_at": "closed at, closed on, closed date, completed at, resolved at, closed at (UTC)",
        "due": "due, due date, deadline",
    }
)
_RANKS = {name: rank for rank, name in enumerate(COLUMNS)}
_LISTS = ("labels", "blockers", "comments")
_NOT_MERGED = ("title", "id", "external_id", "baton_id", "url", "due")
_OPTIONAL = {field: (field,) for field in COLUMNS.values() if field not in _NOT_MERGED}
_ADDRESSED = re.compile(r"([^<>]*)<([^<>\s]+@[^<>\s]+)>")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def read(table: Table, intake: Intake) -> None:
    columns = _chosen(table.headings)
    rows = table.rows(columns, intake, dates=("created_at", "updated_at", "closed_at", "due"), exact=False)
    layout = cache(lambda header: (Header.lacks(header, _OPTIONAL), _spare(header, columns)))
    records = []
    for row in rows:
        unguard(row)
        records.append(_record(row, *layout(row.header), intake))
        intake.add(records[-1])
    intake.name_by_title()
    _link(rows, records, intake)


def _chosen(headings: list[str]) -> dict[str, str]:
    """One heading for each field, so that "Summary" beside "Title" is a column like any unknown one."""
    chosen: dict[str, str] = {}
    for name in sorted(_RANKS.keys() & map(fold, headings), key=_RANKS.__getitem__):
        if COLUMNS[name] in _LISTS or COLUMNS[name] not in chosen.values():
            chosen[name] = COLUMNS[name]
    return {fold(heading): f"other {fold(heading)}" for heading in headings} | chosen


def _spare(header: Header, columns: dict[str, str]) -> list[tuple[str, int]]:
    """The columns that no field takes, by name so that their order in the file makes no difference."""
    taken = set()
    for field in set(columns.values()) & set(COLUMNS.values()):
        taken.update(header.positions.get(field, [])[: None if field in _LISTS else 1])
    spare = [(heading or "Other", at) for at, heading in enumerate(header.headings) if at not in taken]
    return sorted(spare, key=lambda column: fold(column[0]))


def _record(row: Row, absent: frozenset[str], spare: list[tuple[str, int]], intake: Intake) -> Record:
    name, url, status, priority = identifier(row.word("id")), row.word("url"), row.word("state"), row.word("priority")
    address = issue_address(url)
    details = [
        ("Status", "" if fold(status) in STATES else status),
        ("Priority", "" if fold(priority) in PRIORITIES else priority),
        ("Due", intake.day(row.word("due"))),
        ("Link", "" if address else url),
        *((heading, row.cells[at].strip()) for heading, at in spare),
    ]
    record = Record(
        place=row.place,
        key=address.lower() or (name and intake.key(name)),
        vague=not (address or intake.project or _UUID.fullmatch(name)),
        title=row.text("title"),
        external_id=row.word("external_id") or name,
        url=address,
        id=UUID(own) if _UUID.fullmatch(own := row.word("baton_id")) else None,
        description=describe(row.text("description"), details),
        priority=intake.priority(row.place, priority),
        labels=row.words("labels"),
        creator=_person(row.word("creator")),
        assignee=_person(row.word("assignee")),
        comments=[Remark(text) for text in row.texts("comments") if not text.strip().isdecimal()],
        created_at=row.date("created_at", intake),
        updated_at=row.date("updated_at", intake),
        closed_at=row.date("closed_at", intake),
        absent=absent - {"state"} if "closed_at" not in absent else absent,
    )
    if row.word("comments").lstrip("0").isdecimal():
        intake.warn_once(row.place, "Its comments are only counted. Their text is not in the file.")
    if "state" not in record.absent:
        record.state = intake.state(row.place, status, otherwise="done" if record.closed_at else "open")
    return record


def _person(text: str) -> Someone | None:
    found = _ADDRESSED.fullmatch(text[:500])
    return someone(found[1].strip(), found[2]) if found else someone(text)


def _spelt(title: str) -> str:
    return " ".join(title.casefold().split())


def _link(rows: list[Row], records: list[Record], intake: Intake) -> None:
    """A parent or a blocker is named by its id or, failing that, by its title."""
    ids = {identifier(row.word("id")).casefold(): record.key for row, record in zip(rows, records, strict=True)}
    titles = defaultdict(list)
    for record in intake.reading.records:
        titles[_spelt(record.title)].append(record.key)

    def keys(place: str, names: list[str]) -> list[str]:
        found = []
        for name in filter(None, names):
            titled = titles.get(_spelt(name), [])
            if key := ids.get(identifier(name).casefold()) or issue_address(name).lower():
                found.append(key)
            elif len(titled) > 1:
                intake.warn(place, f"Several rows have the title {shown(name)}, so the link was left out. Use an id.")
            else:
                found += titled or [intake.key(identifier(name))]
        return found

    for row, record in zip(rows, records, strict=True):
        record.parent = next(iter(keys(row.place, [row.word("parent")])), None)
        whole = row.word("blockers")
        one = _spelt(whole) in titles or (whole.endswith(",0") and "0" not in ids)  # a title, or a decimal comma
        record.blockers = keys(row.place, [whole] if one else row.words("blockers"))
