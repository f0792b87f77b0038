"""Named Markdown documents on an issue, with every revision kept."""

from django.db import models

from reviews import limits
from reviews.models.base import REFERENCE, Record
from reviews.models.issues import Issue
from reviews.models.people import Agent, Person
from reviews.principals import PrincipalPair


class Document(Record):
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="documents", db_index=False)
    key = models.CharField(max_length=64)
    # Foreign keys are checked at commit, so a document and its first revision can name each other.
    latest = models.ForeignKey("DocumentRevision", **REFERENCE)
    # Added to submitted work by someone who is not its author, and so no part of what is approved.
    is_note = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issue", "key"], name="document_key_once")]

    def __str__(self) -> str:
        return self.key


class DocumentRevision(Record):
    document = models.ForeignKey(Document, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    title = models.CharField(max_length=limits.TITLE_LENGTH, blank=True)
    body = models.TextField(blank=True)
    change_summary = models.CharField(max_length=limits.TITLE_LENGTH, blank=True)
    author_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    author_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    run_id = models.UUIDField(null=True, blank=True)

    author = PrincipalPair()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "number"], name="document_revision_once")]

    def __str__(self) -> str:
        return f"Revision {self.number}"
