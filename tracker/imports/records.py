"""What every reader makes of a file, whichever tracker wrote it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID


@dataclass(frozen=True)
class Someone:
    """Every name and address that the file gives for one person, the best for display first."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Remark:
    body: str
    author: Someone | None = None
    created_at: datetime | None = None
    key: str = ""  # its id in the file, if it has one


@dataclass
class Record:
    place: str  # such as "line 12" or "item 3"
    key: str  # the same in every export of this issue, and no other issue's
    title: str
    external_id: str = ""  # what people called it, such as "PAY-12" or "#7"
    url: str = ""
    id: UUID | None = None  # in the Baton that exported it, by which that knows its own
    description: str = ""
    state: Literal["open", "done", "cancelled"] | None = None  # None where the file does not say
    priority: Literal["critical", "high", "medium", "low"] | None = None
    labels: list[str] = field(default_factory=list)
    parent: str | None = None  # a key, which an earlier import may have brought
    blockers: list[str] = field(default_factory=list)  # likewise
    creator: Someone | None = None
    assignee: Someone | None = None
    comments: list[Remark] = field(default_factory=list)
    created_at: datetime | None = None
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    # The fields that the file has no column or member for. A repeated import leaves those alone.
    absent: frozenset[str] = frozenset()
    # An unrelated file could give the same key, as with row 1 of two sheets. A match needs more evidence than the key.
    vague: bool = False


@dataclass(frozen=True)
class Problem:
    place: str
    message: str
    skipped: bool  # the whole record was left out, and not only a part of it


@dataclass
class Reading:
    kind: str
    records: list[Record] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    ignored: int = 0  # entries that are not issues, such as pull requests
