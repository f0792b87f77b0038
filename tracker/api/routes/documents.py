"""An issue's documents."""

import re
from collections.abc import Iterator
from typing import Any

from django.urls import path

from reviews import limits
from reviews.actions.documents import put_document, restore_document
from reviews.models import Document, DocumentRevision, Issue
from reviews.queries.issues import documents_of
from reviews.queries.lookups import by_id
from reviews.queries.texts import each_in_full, with_texts
from reviews.refusals import invalid, not_found
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, Reply, operation
from tracker.api.shapes import documents as shapes

KEY = re.compile("[a-z0-9_-]{1,64}")


class DocumentInput(inputs.Body):
    format = inputs.Choice(["markdown"], required=False)
    body = inputs.Text(limits.TEXT_LENGTH, allow_blank=True)
    title = inputs.Text(limits.TITLE_LENGTH, required=False, allow_null=True, allow_blank=True)
    change_summary = inputs.OptionalText(limits.TITLE_LENGTH)
    base_revision_id = inputs.optional_id(help_text="The latestRevisionId that was read. Leave it out to create.")


def find_document(issue: Issue, key: str) -> Document:
    if document := documents_of(issue.id).filter(key=key).first():
        return document
    raise not_found("document")


class Documents(Endpoint):
    @operation()
    def get(self, issue: Issue) -> Iterator[shapes.DocumentShape]:
        """List the issue's documents."""
        return map(shapes.document, with_texts(list(documents_of(issue.id)), lambda row: row.latest, "body"))


class OneDocument(Endpoint):
    @operation()
    def get(self, issue: Issue, key: str) -> shapes.DocumentShape:
        """Read a document."""
        return shapes.document(find_document(issue, key))

    @operation(200, 201, body=DocumentInput)
    def put(self, issue: Issue, key: str, body: dict[str, Any]) -> Reply[shapes.DocumentShape]:
        """Create a document, or add a revision."""
        if not KEY.fullmatch(key):
            raise invalid("key", "A document's key is up to 64 of a-z, 0-9, _ and -.")
        body.pop("format", None)
        document = put_document(self.actor, issue, key, **body)
        return Reply(shapes.document(document), status=201 if document.latest.number == 1 else 200)


class DocumentRevisions(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, key: str, query: dict[str, Any]) -> Iterator[shapes.RevisionShape]:
        """List a document's revisions, newest first."""
        rows = find_document(issue, key).revisions.order_by("-number")
        return map(shapes.revision, each_in_full(rows[inputs.page(query)], "body"))


class RestoreDocument(Endpoint):
    @operation()
    def post(self, issue: Issue, key: str, revision: str) -> shapes.DocumentShape:
        """Add a revision that repeats an earlier one."""
        revisions = DocumentRevision.objects.filter(document__issue=issue, document__key=key)
        return shapes.document(restore_document(self.actor, issue, by_id(revisions, revision, "document revision")))


urlpatterns = [
    path("issues/<issue>/documents", Documents.as_view()),
    path("issues/<issue>/documents/<key>", OneDocument.as_view()),
    path("issues/<issue>/documents/<key>/revisions", DocumentRevisions.as_view()),
    path("issues/<issue>/documents/<key>/revisions/<revision>/restore", RestoreDocument.as_view()),
]
