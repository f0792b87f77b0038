"""What an issue's revisions change."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.changes import report_change
from reviews.models import Issue
from reviews.models.changes import Change
from reviews.policy import paths
from reviews.policy.accounts import Account
from reviews.queries.changes import change_of
from reviews.queries.texts import each_in_full
from reviews.refusals import Code, Refusal, invalid
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation


class NewChange(inputs.Body):
    base = inputs.OptionalText(limits.REVISION_LENGTH)
    target = inputs.OptionalText(limits.REVISION_LENGTH, help_text="The branch that it is to be merged into.")
    paths = inputs.BoundedList(
        child=inputs.Text(limits.PATH_LENGTH), max_length=limits.PATHS, help_text="All, with both ends of a rename."
    )
    diff = inputs.OptionalText(2 * limits.DIFF_LENGTH, help_text="As git writes it. A long one is cut.")
    cut = serializers.BooleanField(required=False, source="is_cut", help_text="The sender has cut the diff.")


class ChangeSummary(TypedDict):
    revision: str
    base: str | None
    target: str | None
    paths: list[str]
    pathsComplete: bool
    cut: bool
    reportedBy: str
    reportedAt: datetime


class ChangeShape(ChangeSummary):
    diff: str


def summary(row: Change) -> ChangeSummary:
    return {
        "revision": row.revision,
        "base": row.base or None,
        "target": row.target or None,
        "paths": row.paths,
        "pathsComplete": not row.lacks_paths,
        "cut": row.is_cut,
        "reportedBy": row.reported_by,
        "reportedAt": row.reported_at,
    }


def shape(row: Change) -> ChangeShape:
    return {**summary(row), "diff": row.diff}


class Changes(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> Iterator[ChangeSummary]:
        """List the issue's changes, oldest first, without their diffs."""
        rows = issue.changes.defer("diff").order_by("created_at")
        return map(summary, each_in_full(rows[inputs.page(query)], "paths"))


class OneChange(Endpoint):
    @operation()
    def get(self, issue: Issue, change: str) -> ChangeShape:
        """Read the change of a revision."""
        if found := change_of(issue, change):
            return shape(found)
        raise Refusal(Code.NOT_FOUND, "Nobody has reported the change of that revision, and no forge has given it.")

    @operation(body=NewChange)
    def put(self, issue: Issue, change: str, body: dict[str, Any]) -> ChangeShape:
        """Report the change of a revision. The reply is the account that stands, which may be a more trusted one."""
        if len(change) > limits.REVISION_LENGTH:
            raise invalid("revision", f"A revision has at most {limits.REVISION_LENGTH} characters.")
        body["paths"] = [paths.cleaned(each, "paths") for each in body["paths"]]
        return shape(report_change(self.actor, issue, Account(change, **body)))


urlpatterns = [
    path("issues/<issue>/changes", Changes.as_view()),
    path("issues/<issue>/changes/<path:change>", OneChange.as_view()),
]
