"""What an import sends, and what it is told. A field that is left out is one that the file does not have."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NotRequired, TypedDict
from uuid import UUID


class IssueEntry(TypedDict):
    key: str
    title: str
    # Its id in the installation that exported it.
    id: NotRequired[UUID]
    external_id: NotRequired[str]
    url: NotRequired[str]
    description: NotRequired[str]
    state: NotRequired[str]
    priority: NotRequired[str]
    labels: NotRequired[list[str]]
    # Each is the names and addresses of one person.
    creator: NotRequired[list[str]]
    assignee: NotRequired[list[str]]
    created_at: NotRequired[datetime]
    updated_at: NotRequired[datetime]
    closed_at: NotRequired[datetime]
    has_links: NotRequired[bool]
    # An unrelated file could give the same key.
    is_vague: NotRequired[bool]
    # Fields that count only if the issue is new.
    at_creation: NotRequired[list[str]]


class CommentEntry(TypedDict):
    issue: str
    key: str
    body: str
    author: NotRequired[list[str]]
    created_at: NotRequired[datetime]


class LinkEntry(TypedDict):
    key: str
    parent: NotRequired[str | None]
    blockers: NotRequired[list[str]]
    # Some of its blockers are missing from the list, so none is to be removed.
    is_partial: NotRequired[bool]


@dataclass
class Result:
    outcome: Literal["created", "updated", "unchanged", "skipped"] = "unchanged"
    problems: list[str] = field(default_factory=list)
    # The further steps that an issue takes part in: "comments" and "links".
    next: list[str] = field(default_factory=list)
