"""Revisions that abbreviate a commit id. Anyone can make a commit with a given prefix, so each stands for only one."""

from django.db.models import QuerySet
from django.db.models.functions import Greatest

from reviews.core.issue_write import IssueWrite
from reviews.models import Decision, Issue, Outcome
from reviews.models.forges import ForgeThread
from reviews.policy.commits import is_abbreviation, same_commit


def is_revision(issue: Issue, commit: str) -> bool:
    return bool(commit) and whole_revision(issue).lower() == commit.lower()


def whole_revision(issue: Issue) -> str:
    """One that is still stored abbreviated stands only for a head that was known before anyone approved it."""
    if not is_abbreviation(issue.revision):
        return issue.revision
    links = _links_at(issue, issue.revision)
    if first := _approvals(issue).order_by("created_at").first():
        links = links.filter(since__lt=first.created_at)  # type: ignore[misc]
    return links.values_list("head", flat=True).first() or issue.revision


def expand_new(issue: Issue, revision: str) -> str:
    """What to store for a revision that a caller sets."""
    if revision == issue.revision or not is_abbreviation(revision):
        return revision
    if same_commit(revision, issue.revision):
        return issue.revision
    return _links_at(issue, revision).values_list("head", flat=True).first() or revision


def expand_read(issue: Issue, revision: str | None) -> str | None:
    """The revision that a voter says they read. It stays as it is if it fits another that was once under review."""
    if not revision or revision == issue.revision or not same_commit(revision, issue.revision):
        return revision
    reviewed = issue.openings.filter(revision__istartswith=revision).values_list("revision", flat=True)
    return issue.revision if all(same_commit(earlier, issue.revision) for earlier in reviewed) else revision


def expand_stored(write: IssueWrite, commit: str) -> None:
    """For a revision that was set before any head was known: the head known by now, or else `commit`, settles it."""
    issue, short = write.issue, write.issue.revision
    if not is_abbreviation(short) or _approvals(issue).exists():
        return
    whole = _links_at(issue, short).values_list("head", flat=True).first() or commit
    if whole == short or not same_commit(short, whole):
        return
    issue.revision = whole
    if issue.reviewed_revision == short:
        issue.reviewed_revision = whole
    issue.openings.filter(closed_at=None).update(revision=whole)
    write.record_as_system("issue.revision_expanded", revision=whole)


def _links_at(issue: Issue, abbreviation: str) -> QuerySet[ForgeThread]:
    """The one that has been at its head for longest comes first."""
    links = ForgeThread.objects.filter(issue=issue, head__istartswith=abbreviation)
    return links.alias(since=Greatest("linked_at", "moved_at")).order_by("since")


def _approvals(issue: Issue) -> QuerySet[Decision]:
    return issue.decisions.filter(revision=issue.revision, outcome=Outcome.APPROVED)
