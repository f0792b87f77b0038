"""Fields and constraints. The rules live outside this package."""

from reviews.models import cascades, forges, subscriptions
from reviews.models.comments import Comment, Mention, Wake, WakeReason
from reviews.models.documents import Document, DocumentRevision
from reviews.models.events import Event, StoredReply
from reviews.models.issues import CLOSED, OPEN, Blocker, Issue, Priority, ReviewStatus, Status
from reviews.models.locks import CheckoutLock, Claim
from reviews.models.people import Agent, ApiKey, Company, IssueCounter, Membership, Person, Role
from reviews.models.runs import ProcessState, Recovery, Run, RunStatus, live_run
from reviews.models.stages import Decision, Grounds, Opening, Outcome, Participant, Stage, StageType

__all__ = [
    "CLOSED",
    "OPEN",
    "Agent",
    "ApiKey",
    "Blocker",
    "CheckoutLock",
    "Claim",
    "Comment",
    "Company",
    "Decision",
    "Document",
    "DocumentRevision",
    "Event",
    "Grounds",
    "Issue",
    "IssueCounter",
    "Membership",
    "Mention",
    "Opening",
    "Outcome",
    "Participant",
    "Person",
    "Priority",
    "ProcessState",
    "Recovery",
    "ReviewStatus",
    "Role",
    "Run",
    "RunStatus",
    "Stage",
    "StageType",
    "Status",
    "StoredReply",
    "Wake",
    "WakeReason",
    "cascades",
    "forges",
    "live_run",
    "subscriptions",
]
