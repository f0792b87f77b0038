"""What stands between a revision and its target branch: checks, its pull request, and the merge."""

from datetime import datetime, timedelta

from django.db import models

from reviews import limits
from reviews.models.base import REFERENCE, Record
from reviews.models.forges import EXTERNAL_ID_LENGTH, ForgeThread, WebhookSource
from reviews.models.issues import Issue
from reviews.models.people import Company
from reviews.models.stages import MergeMethod, Opening

# A call to merge is given up by then, counted from before it was written down.
MERGE_CALL_TIME = timedelta(seconds=15)


class CheckResult(Record):
    """One report on one commit. It may come before any issue has that commit."""

    class State(models.TextChoices):
        PENDING = "pending"
        SUCCESS = "success"
        FAILURE = "failure"

    company = models.ForeignKey(Company, **REFERENCE)
    source = models.ForeignKey(WebhookSource, models.SET_NULL, null=True, blank=True, related_name="+")
    provider = models.CharField(max_length=10, choices=WebhookSource.Provider)
    # A forge names the repository, and a standard source the issue.
    repository = models.TextField(blank=True)
    repository_id = models.TextField(blank=True)
    issue = models.ForeignKey(Issue, null=True, blank=True, **REFERENCE)
    revision = models.CharField(max_length=limits.REVISION_LENGTH)
    name = models.CharField(max_length=limits.CHECK_NAME_LENGTH)
    state = models.CharField(max_length=10, choices=State)
    url = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    sender = models.CharField(max_length=EXTERNAL_ID_LENGTH, blank=True)  # blank if only the forge's CI can send it
    reported_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["company", "revision"], name="check_by_revision"),
            models.Index(fields=["source", "created_at"], name="check_by_source"),
        ]

    def __str__(self) -> str:
        return self.name


class Merge(Record):
    """Baton's or a runner's calls to merge one opening's revision. A call is written down before it is made."""

    class State(models.TextChoices):
        CALLING = "calling"
        ACCEPTED = "accepted"
        UNANSWERED = "unanswered"
        REFUSED = "refused"
        MERGED = "merged"

    opening = models.OneToOneField(Opening, models.PROTECT, related_name="merge")
    thread = models.ForeignKey(ForgeThread, models.SET_NULL, null=True, blank=True, related_name="merges")
    commit = models.CharField(max_length=64)
    target = models.TextField()
    method = models.CharField(max_length=10, choices=MergeMethod)
    state = models.CharField(max_length=10, choices=State)
    calls = models.PositiveIntegerField(default=0)
    called_at = models.DateTimeField()
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Merge of {self.commit}"

    def is_under_way(self, now: datetime) -> bool:
        return self.state in (self.State.CALLING, self.State.ACCEPTED) and now < self.called_at + MERGE_CALL_TIME


class PullRequestOrder(Record):
    """An issue has asked Baton to open its pull request."""

    class State(models.TextChoices):
        WAITING = "waiting"
        OPENED = "opened"
        FAILED = "failed"

    issue = models.ForeignKey(Issue, models.PROTECT, related_name="orders")
    source = models.ForeignKey(WebhookSource, models.SET_NULL, null=True, blank=True, related_name="+")
    repository = models.TextField()
    branch = models.TextField()
    base = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    url = models.TextField(blank=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.branch} into {self.base}"
