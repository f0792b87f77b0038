"""Importing another tracker's issues, in batches. `baton import` sends them."""

from dataclasses import asdict
from datetime import UTC
from typing import Any, Literal, cast

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions import imports
from reviews.imports.entries import Result
from reviews.imports.merging import OPEN
from reviews.models import CLOSED, Company, Priority, Status
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation
from tracker.api.inputs import BoundedList, Text

MERGED = ["description", "state", "priority", "labels", "assignee"]
NAMES = 10
ALL_BLOCKERS = 10_000
# More than an issue can have, so that the excess is one row's problem and not the batch's.
LABELS, LABEL_LENGTH, BLOCKERS = 4 * limits.LABELS, 2 * limits.NAME_LENGTH, 2 * limits.BLOCKERS


def _key(**options: Any) -> Text:
    return Text(limits.ORIGIN_KEY_LENGTH, **options)


def _names() -> BoundedList:
    help_text = "The names and addresses of one person."
    return BoundedList(child=Text(limits.EMAIL_LENGTH), max_length=NAMES, required=False, help_text=help_text)


def _moment() -> serializers.DateTimeField:
    return serializers.DateTimeField(required=False, default_timezone=UTC)


class ImportedIssue(inputs.Input):
    key = _key(help_text="The same in every export of this issue, and no other issue's.")
    id = inputs.Id(required=False, help_text="Its id in the installation of Baton that exported it.")
    external_id = Text(limits.OLD_ID_LENGTH, required=False)
    url = Text(limits.URL_LENGTH, required=False)
    title = Text(limits.TITLE_LENGTH)
    description = Text(limits.TEXT_LENGTH, required=False, allow_blank=True)
    state = inputs.Choice([OPEN, *map(str, CLOSED)], required=False)
    priority = inputs.Choice(Priority.values, required=False)
    labels = BoundedList(child=Text(LABEL_LENGTH), max_length=LABELS, required=False)
    creator = _names()
    assignee = _names()
    created_at = _moment()
    updated_at = _moment()
    closed_at = _moment()
    has_links = serializers.BooleanField(required=False, help_text="A parent or blockers will follow.")
    is_vague = serializers.BooleanField(required=False, help_text="An unrelated file could give the same key.")
    at_creation = BoundedList(
        child=inputs.Choice(MERGED), max_length=len(MERGED), required=False, help_text="Set these only on a new issue."
    )

    def validate_url(self, url: str) -> str:
        if not url.lower().startswith(("http://", "https://")):
            raise serializers.ValidationError("Give an http or https address.")
        return url


class ImportedComment(inputs.Input):
    issue = _key()
    key = Text(limits.OLD_ID_LENGTH, help_text="Tells it from the issue's other comments.")
    body = Text(limits.TEXT_LENGTH)
    author = _names()
    created_at = _moment()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("author") and len(attrs["body"]) > limits.TEXT_LENGTH - limits.ROOM_FOR_NAMES:
            raise serializers.ValidationError(f"Leave {limits.ROOM_FOR_NAMES} characters free for the author's name.")
        return attrs


class ImportedLinks(inputs.Input):
    key = _key()
    parent = _key(required=False, allow_null=True)  # type: ignore[assignment]
    blockers = BoundedList(child=_key(), max_length=BLOCKERS, required=False)
    is_partial = serializers.BooleanField(required=False, help_text="Remove no blocker for being absent.")


class ImportStep(inputs.Body):
    dry_run = serializers.BooleanField(default=False)


class IssueBatch(ImportStep):
    entries = BoundedList(child=ImportedIssue(), max_length=limits.IMPORTED_ISSUES)
    status = inputs.Choice([Status.BACKLOG.value, Status.TODO.value], default=Status.BACKLOG.value)


class LaterStep(ImportStep):
    assumed = BoundedList(
        child=_key(),
        max_length=2 * limits.IMPORTED_LINKS + ALL_BLOCKERS,
        default=list,
        help_text="Keys that a dry run would have created.",
    )


class CommentBatch(LaterStep):
    entries = BoundedList(child=ImportedComment(), max_length=limits.IMPORTED_COMMENTS)


class LinkBatch(LaterStep):
    entries = BoundedList(child=ImportedLinks(), max_length=limits.IMPORTED_LINKS)

    def validate_entries(self, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if sum(len(entry.get("blockers", ())) for entry in entries) > ALL_BLOCKERS:
            raise serializers.ValidationError(f"Send {ALL_BLOCKERS:,} blockers at most.")
        return entries


class ImportResult(TypedDict):
    outcome: Literal["created", "updated", "unchanged", "skipped"]
    problems: list[str]
    next: list[str]


def _shown(results: list[Result]) -> list[ImportResult]:
    return [cast(ImportResult, asdict(result)) for result in results]


class ImportIssues(Endpoint):
    @operation(body=IssueBatch)
    def post(self, company: Company, body: dict[str, Any]) -> list[ImportResult]:
        """Import issues. The reply has a result for each entry that was taken; send the rest again."""
        return _shown(imports.import_issues(self.actor, company, **body))


class ImportComments(Endpoint):
    @operation(body=CommentBatch)
    def post(self, company: Company, body: dict[str, Any]) -> list[ImportResult]:
        """Import the comments of imported issues."""
        return _shown(imports.import_comments(self.actor, company, **body))


class ImportLinks(Endpoint):
    @operation(body=LinkBatch)
    def post(self, company: Company, body: dict[str, Any]) -> list[ImportResult]:
        """Import the parents and blockers of imported issues. One that is due in `todo` goes there now."""
        return _shown(imports.import_links(self.actor, company, **body))


urlpatterns = [
    path("companies/<company>/import/issues", ImportIssues.as_view()),
    path("companies/<company>/import/comments", ImportComments.as_view()),
    path("companies/<company>/import/links", ImportLinks.as_view()),
]
