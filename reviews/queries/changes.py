"""Reading what an issue's revisions change."""

from django.db.models import Q, QuerySet

from reviews.models import Issue
from reviews.models.changes import Change
from reviews.policy.commits import revision_key
from reviews.principals import Principal
from reviews.queries.links import open_pull_requests


def change_of(issue: Issue, revision: str) -> Change | None:
    return Change.objects.filter(issue_id=issue.id, revision=revision_key(revision)).first()


def reported_revisions(issue: Issue) -> list[str]:
    """Those whose change is known, oldest first."""
    return list(Change.objects.filter(issue_id=issue.id).order_by("created_at").values_list("revision", flat=True))


def under_review(issue: Issue) -> QuerySet[Change]:
    """Without their diffs. The revision of an issue with several pull requests stands for all their heads."""
    heads = open_pull_requests().filter(issue_id=issue.id).values("head")
    own = Change.objects.filter(issue_id=issue.id).defer("diff")
    return own.filter(Q(revision=revision_key(issue.revision)) | Q(revision__in=heads))


def last_decided(issue: Issue, reader: Principal) -> str | None:
    """The revision that the reader last decided on."""
    decisions = issue.decisions.filter(reader.is_in("actor")).exclude(revision="")
    return decisions.order_by("created_at").values_list("revision", flat=True).last()
