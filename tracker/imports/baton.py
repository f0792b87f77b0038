"""Reading a line of `baton export`."""

from datetime import datetime
from typing import Any, TypeVar, get_args
from uuid import UUID

from tracker.client.verbs import Priority, Status
from tracker.imports.records import Record, Remark, Someone

TYPE = "baton.issue"
Kind = TypeVar("Kind")
_MEMBERS = {"state": "status", "blockers": "blockedBy"} | {
    name: name for name in ("description", "priority", "labels", "parent", "assignee")
}
_WORDS: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


def record(entry: dict[str, Any], place: str) -> Record:
    """Raises ValueError for a line that `baton export` would not have written."""
    if entry.get("_type") != TYPE:
        raise ValueError(f'Its "_type" is not "{TYPE}".')
    status, priority = _one_of(entry, "status", get_args(Status)), _one_of(entry, "priority", get_args(Priority))
    return Record(
        place=place,
        key=_required(entry, "key"),
        title=_required(entry, "title"),
        id=_id(entry),
        external_id=_member(entry, "externalId", str) or _member(entry, "identifier", str),
        url=_member(entry, "url", str),
        description=_member(entry, "description", str),
        state=status if status in (None, "done", "cancelled") else "open",
        priority=priority,
        labels=_list(entry, "labels", str),
        parent=_required(parent, "key") if (parent := _member(entry, "parent", dict)) else None,
        blockers=[_required(blocker, "key") for blocker in _list(entry, "blockedBy", dict)],
        creator=_someone(entry, "creator"),
        assignee=_someone(entry, "assignee"),
        comments=[
            Remark(
                _member(each, "body", str),
                _someone(each, "author"),
                _time(each, "createdAt"),
                _member(each, "key", str),
            )
            for each in _list(entry, "comments", dict)
        ],
        created_at=_time(entry, "createdAt"),
        updated_at=_time(entry, "updatedAt"),
        closed_at=_time(entry, "closedAt"),
        absent=frozenset(field for field, member in _MEMBERS.items() if member not in entry),
    )


def _member(entry: dict[str, Any], name: str, kind: type[Kind]) -> Kind:
    value = entry.get(name)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f'"{name}" must be {_WORDS[kind]}.')
    return value or kind()


def _required(entry: dict[str, Any], name: str) -> str:
    if not (value := _member(entry, name, str)).strip():
        raise ValueError(f'A "{name}" is missing.')
    return value


def _list(entry: dict[str, Any], name: str, kind: type[Kind]) -> list[Kind]:
    values = _member(entry, name, list)
    if not all(isinstance(value, kind) for value in values):
        raise ValueError(f'Each of "{name}" must be {_WORDS[kind]}.')
    return values


def _one_of(entry: dict[str, Any], name: str, choices: tuple[str, ...]) -> Any:
    if (value := _member(entry, name, str)) and value not in choices:
        raise ValueError(f'"{name}" must be one of {", ".join(choices)}.')
    return value or None


def _id(entry: dict[str, Any]) -> UUID | None:
    text = _member(entry, "id", str)
    try:
        return UUID(text) if text else None
    except ValueError:
        raise ValueError('"id" must be a UUID.') from None


def _someone(entry: dict[str, Any], name: str) -> Someone | None:
    return Someone(tuple(names)) if (names := _list(entry, name, str)) else None


def _time(entry: dict[str, Any], name: str) -> datetime | None:
    if not (text := _member(entry, name, str)):
        return None
    try:
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment
    except ValueError:
        pass
    raise ValueError(f'"{name}" must be a time with its zone, such as 2026-01-31T09:00:00Z.')
