"""Comments, the agents they mention, and the notes that tell an agent it has something to do."""

from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models.functions import Left

from reviews import limits
from reviews.models.base import REFERENCE, Record, at_most_one, with_company_word
from reviews.models.issues import Issue
from reviews.models.people import Agent, Person
from reviews.principals import PrincipalPair

COMMENT_TEXT = Left("body", limits.SEARCHED_TEXT_LENGTH)
COMMENT_WORDS = models.Func(COMMENT_TEXT, function="reviews_words")


class Comment(Record):
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="comments", db_index=False)
    # The issue's, for the index of words. A trigger fills it in where it is left out.
    company_id = models.UUIDField(null=True, blank=True, editable=False)
    body = models.TextField()
    author_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    author_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    # Not a foreign key: history outlives the runs that retention removes.
    run_id = models.UUIDField(null=True, blank=True)
    client_request_id = models.CharField(max_length=255, blank=True)

    author = PrincipalPair()

    class Meta:
        indexes = [
            models.Index(fields=["issue", "created_at"], name="comment_by_issue"),
            GinIndex(with_company_word(COMMENT_WORDS), name="comment_words"),
        ]
        constraints = [models.CheckConstraint(condition=at_most_one("author"), name="comment_has_one_author")]

    def __str__(self) -> str:
        return self.body[:60]


class Mention(models.Model):
    comment = models.ForeignKey(Comment, **REFERENCE)
    agent = models.ForeignKey(Agent, **REFERENCE)
    # Named by a link, rather than as plain @Name.
    linked = models.BooleanField()
    opening = models.ForeignKey("Opening", models.PROTECT, null=True, blank=True, related_name="mentions")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["comment", "agent"], name="mention_once")]

    def __str__(self) -> str:
        return f"@{self.agent}"


class WakeReason(models.TextChoices):
    ASSIGNED = "issue_assigned"
    MENTIONED = "issue_comment_mentioned"
    REVIEW_REQUESTED = "execution_review_requested"
    CHANGES_REQUESTED = "execution_changes_requested"
    BLOCKERS_RESOLVED = "issue_blockers_resolved"
    CHILDREN_COMPLETED = "issue_children_completed"
    QUESTION_ANSWERED = "question_answered"
    RECOVERY_OPENED = "recovery_opened"
    ON_DEMAND = "on_demand"


class Wake(Record):
    """The inbox merges these per agent and issue. Rows are never updated, so waking takes no lock."""

    # These stay until the agent answers. The others last only while the issue is the agent's to act on.
    ADDRESSED = [WakeReason.MENTIONED.value, WakeReason.RECOVERY_OPENED.value, WakeReason.ON_DEMAND.value]

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="wakes")
    issue = models.ForeignKey(Issue, models.PROTECT, related_name="wakes")
    reason = models.CharField(max_length=40, choices=WakeReason)
    comment = models.ForeignKey(Comment, null=True, blank=True, **REFERENCE)

    def __str__(self) -> str:
        return self.reason
