"""Reading all of a company's issues in order, a page at a time, at a cost that does not grow with the depth."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import F, Q

from reviews.models import Agent, Blocker, Comment, Issue, Membership
from reviews.models.origins import COMMENT_MARK, OWN_KEY, imported_comment_id
from reviews.queries.issues import LONG_TEXTS
from reviews.queries.lookups import by_id
from reviews.queries.texts import each_in_full, with_texts


@dataclass(frozen=True)
class Named:
    key: str
    identifier: str


@dataclass(frozen=True)
class Exported:
    issue: Issue
    key: str
    url: str
    parent: Named | None
    blockers: Sequence[Named]


def _key(id: UUID, origin_key: str | None) -> str:
    """An issue that came from elsewhere keeps its key, so that no way of bringing it makes a second one."""
    return origin_key or f"{OWN_KEY}{id}"


def issues_after(company_id: UUID, number: int, limit: int) -> Iterator[Exported]:
    rows = Issue.objects.filter(company=company_id, number__gt=number).order_by("number").defer(*LONG_TEXTS)
    facts = {"key": "origin__key", "url": "origin__url", "above": "parent__identifier", "up": "parent__origin__key"}
    issues = list(rows.annotate(**{name: F(column) for name, column in facts.items()})[:limit])
    blockers = defaultdict(list)
    for issue_id, id, key, identifier in (
        Blocker.objects.filter(issue__in=issues)
        .order_by("blocked_by__number")
        .values_list("issue_id", "blocked_by_id", "blocked_by__origin__key", "blocked_by__identifier")
    ):
        blockers[issue_id].append(Named(_key(id, key), identifier))
    for issue in with_texts(issues, lambda row: row, "description"):
        key, url, above, up = (vars(issue)[name] for name in facts)
        parent = Named(_key(issue.parent_id, up), above) if issue.parent_id else None
        yield Exported(issue, _key(issue.id, key), url or "", parent, blockers[issue.id])


def comments_of(company_id: UUID, first: int, last: int, after_id: UUID | None, limit: int) -> Iterator[Comment]:
    """Of the issues with these numbers, by issue and then by time."""
    issues = Issue.objects.filter(company=company_id, number__range=(first, last))
    rows = Comment.objects.filter(issue__in=list(issues.values_list("id", flat=True)))
    if after_id:
        seen = by_id(rows.defer("body"), after_id, "comment")
        later = Q(created_at__gt=seen.created_at) | Q(created_at=seen.created_at, id__gt=seen.id)
        rows = rows.filter(Q(issue_id__gt=seen.issue_id) | Q(later, issue_id=seen.issue_id))
    return each_in_full(rows.order_by("issue_id", "created_at", "id")[:limit], "body")


def comment_key(comment: Comment) -> str:
    mark = comment.client_request_id
    is_imported = mark.startswith(COMMENT_MARK) and comment.id == imported_comment_id(comment.issue_id, mark)
    return mark if is_imported else str(comment.id)


def names_by_id(company_id: UUID, *, with_addresses: bool) -> dict[UUID, list[str]]:
    names = {id: [name] for id, name in Agent.objects.filter(company=company_id).values_list("id", "name")}
    members = Membership.objects.filter(company=company_id).values_list("user_id", "user__username", "user__email")
    return names | {id: [name, email] if email and with_addresses else [name] for id, name, email in members}
