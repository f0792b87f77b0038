"""Why issues wait, and the questions that they wait on."""

from django.db import models

from reviews.models.base import REFERENCE, Record, exactly_one, text_list
from reviews.models.people import Agent, Person
from reviews.principals import PrincipalPair


class WaitReason(models.TextChoices):
    """reviews/waits/reasons.py says which applies."""

    BACKLOG = "backlog", "it is in the backlog"
    RUN = "run", "a run holds it"
    OFFERED = "offered", "it is on offer"
    BACK_OFF = "back_off", "an attempt failed, and it will be offered again"
    OUTAGE = "outage", "its agent has an outage, and will try again"
    BLOCKERS = "blockers", "it waits for its blockers"
    CHILDREN = "children", "it waits for its children"
    CHECKS = "checks", "it waits for its checks"
    MERGE = "merge", "it waits to be merged"
    REVIEW = "review", "it waits for a decision"
    ASSIGNEE = "assignee", "it is a person's work"
    ON_HOLD = "on_hold", "its subtree is on hold"
    QUESTION = "question", "a question waits for an answer"

    ESCALATED = "escalated", "its stage was escalated"
    ATTEMPTS_EXHAUSTED = "attempts_exhausted", "its agent kept failing at it"
    LONG_OUTAGE = "long_outage", "its agent's outage has not ended"
    RECOVERY = "recovery", "a lost run's process may still be at work on it"
    BLOCKED = "blocked", "it is blocked, but not by an issue"
    BLOCKER_CANCELLED = "blocker_cancelled", "a blocker was cancelled"
    BLOCKER_IN_BACKLOG = "blocker_in_backlog", "a blocker is in the backlog"
    CHILDREN_IN_BACKLOG = "children_in_backlog", "its open children are in the backlog"
    AGENT_PAUSED = "agent_paused", "its agent is paused"
    OVER_BUDGET = "over_budget", "its agent has used up today's budget"
    ASSIGNEE_LEFT = "assignee_left", "its assignee can no longer work here"
    ASSIGNEE_MUST_REVIEW = "assignee_must_review", "its agent is needed to review it, so may not do it"
    UNASSIGNED = "unassigned", "it was begun, and has lost its assignee"
    NO_AGENT = "no_agent", "no active agent may take it"


# Something has gone wrong, and a person is to see to it.
STUCK = WaitReason.values[WaitReason.values.index(WaitReason.ESCALATED) :]
# These put an issue in the queue of someone who need be neither its assignee nor its reviewer.
NEEDS_PERSON = [*STUCK, WaitReason.QUESTION.value, WaitReason.ON_HOLD.value]
# Claim-next hands these out.
ON_OFFER = [
    each.value for each in (WaitReason.OFFERED, WaitReason.OUTAGE, WaitReason.LONG_OUTAGE, WaitReason.UNASSIGNED)
]


def stuck_for(reason: WaitReason) -> models.Q:
    """It names the person too, so that the partial index applies."""
    return models.Q(waiting_reason=reason, waiting_user__isnull=False)


class Awaited(models.TextChoices):
    """What work has stopped for. It goes on by itself when none of them is left."""

    BLOCKERS = "blockers"
    CHILDREN = "children"


class Recheck(models.Model):
    """Something that the issue may wait for changed while its row was busy. Adding one takes no lock."""

    issue = models.ForeignKey("Issue", models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"Recheck of {self.issue_id}"


class Question(Record):
    """It is open while its issue lists it in `open_question_ids`."""

    issue = models.ForeignKey("Issue", models.PROTECT, related_name="questions")
    body = models.TextField()
    options = text_list()
    asker_agent = models.ForeignKey(Agent, null=True, blank=True, **REFERENCE)
    asker_user = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    answer = models.TextField(blank=True)
    answered_by = models.ForeignKey(Person, null=True, blank=True, **REFERENCE)
    answered_at = models.DateTimeField(null=True, blank=True)

    asker = PrincipalPair()

    class Meta:
        ordering = ["created_at"]
        constraints = [models.CheckConstraint(condition=exactly_one("asker"), name="question_has_one_asker")]

    def __str__(self) -> str:
        return self.body[:60]

    @property
    def status(self) -> str:
        return "answered" if self.answered_at else "open" if self.id in self.issue.open_question_ids else "lapsed"
