"""Fields and constraints. The rules live outside this package."""

from reviews.models import cascades, changes, forges, landing, logins, subscriptions, sweeps
from reviews.models.comments import Comment, Mention, Wake, WakeReason
from reviews.models.costs import UsageReport
from reviews.models.documents import Document, DocumentRevision
from reviews.models.events import Event, StoredReply
from reviews.models.issues import CLOSED, OPEN, Blocker, Issue, Priority, ReviewStatus, Status, Upset
from reviews.models.locks import CheckoutLock, Claim
from reviews.models.origins import Origin
from reviews.models.people import Agent, ApiKey, Company, IssueCounter, Membership, Person, Role
from reviews.models.runs import LogChunk, ProcessState, Recovery, Run, RunStatus, live_run
from reviews.models.stages import Decision, Grounds, Opening, Outcome, Participant, Stage, StageType, Withdrawal
from reviews.models.waits import Question, WaitReason
from reviews.models.words import IssueWords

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
    "IssueWords",
    "LogChunk",
    "Membership",
    "Mention",
    "Opening",
    "Origin",
    "Outcome",
    "Participant",
    "Person",
    "Priority",
    "ProcessState",
    "Question",
    "Recovery",
    "ReviewStatus",
    "Role",
    "Run",
    "RunStatus",
    "Stage",
    "StageType",
    "Status",
    "StoredReply",
    "Upset",
    "UsageReport",
    "WaitReason",
    "Wake",
    "WakeReason",
    "Withdrawal",
    "cascades",
    "changes",
    "forges",
    "landing",
    "live_run",
    "logins",
    "subscriptions",
    "sweeps",
]
