"""What the rest of the domain needs to know of an issue's pull requests."""

from uuid import UUID

from django.db.models import QuerySet

from reviews.models import Issue, Stage, StageType
from reviews.models.forges import ForgeThread


def pull_requests() -> QuerySet[ForgeThread]:
    """Those that are linked. A link may also be to a forge issue."""
    return ForgeThread.objects.filter(issue__isnull=False, url__regex=r"/(pull|pulls|merge_requests)/[0-9]+$")


def open_pull_requests() -> QuerySet[ForgeThread]:
    return pull_requests().filter(state=ForgeThread.State.OPEN)


def awaits_merge(issue_id: UUID) -> bool:
    """Whether the issue's approvals could still let a pull request be merged. A closed one can be reopened."""
    return pull_requests().filter(issue_id=issue_id).exclude(state=ForgeThread.State.MERGED).exists()


def landing_stages() -> QuerySet[Stage]:
    """Those that a forge's facts can settle."""
    return Stage.objects.filter(type__in=[StageType.CHECK, StageType.MERGE])


def has_landing_stage(issue: Issue) -> bool:
    return bool(issue.frozen_stage_ids) and landing_stages().filter(id__in=issue.frozen_stage_ids).exists()


def awaits_own_merge(issue_id: UUID) -> bool:
    """Whether the pending stage is one in which Baton merges."""
    return Issue.objects.filter(id=issue_id, opening__isnull=False, stage__auto=True).exists()
