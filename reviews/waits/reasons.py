"""The one definition of what an open issue waits for. Claim-next, the inboxes and the queue read its answer."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import F, Q

from reviews import limits
from reviews.core.issue_write import IssueWrite
from reviews.locks import recoveries
from reviews.models import CLOSED, Issue, Question, StageType, Status, WaitReason
from reviews.principals import Principal
from reviews.queries.logs import last_words
from reviews.queries.people import Readiness, over_budget, person_in_charge, readiest_agent_besides
from reviews.waits.dependencies import Dependencies

# A held subtree may have thousands of issues, so a person's queue gets only those with nothing under way above them.
HEAD_OF_HOLD = Q(hold__root=F("id")) | Q(parent__status__in=[Status.BACKLOG, *CLOSED])
WITHOUT_VOTES: dict[str, WaitReason] = {StageType.CHECK: WaitReason.CHECKS, StageType.MERGE: WaitReason.MERGE}


@dataclass(frozen=True)
class Wait:
    reason: str
    person: Principal | None = None
    detail: str = ""


def wait_of(write: IssueWrite, dependencies: Dependencies) -> Wait:
    issue = write.issue
    if issue.status in CLOSED:
        return Wait("")
    if issue.status == Status.BACKLOG:
        return Wait(WaitReason.BACKLOG)
    if issue.hold_id:
        stands_for_others = Issue.objects.filter(HEAD_OF_HOLD, id=issue.id).exists()
        return Wait(WaitReason.ON_HOLD, person_in_charge(issue) if stands_for_others else None)
    if issue.open_question_ids:
        question = Question.objects.get(id=issue.open_question_ids[0])
        person = person_in_charge(issue, avoiding=[question.asker_user_id])
        return Wait(WaitReason.QUESTION, person, question.body[: limits.WAIT_DETAIL_LENGTH])
    return _in_review(write) if issue.status == Status.IN_REVIEW else _at_work(write, dependencies)


def _in_review(write: IssueWrite) -> Wait:
    """A stage is kept from stalling by its pin and its deadline; see reviews/stages/pins.py."""
    issue = write.issue
    if issue.pinned and issue.pinned_agent_id:
        return _taken(write) or _offered(issue, write.readiness(issue.pinned))
    if issue.failed_agent_id:
        return _after_failure(issue, WaitReason.ATTEMPTS_EXHAUSTED, issue.pinned)
    if issue.escalated:
        return Wait(WaitReason.ESCALATED, issue.pinned)
    return Wait(
        WaitReason.REVIEW if write.stage.seats else WITHOUT_VOTES.get(write.stage.type, WaitReason.REVIEW), issue.pinned
    )


def _at_work(write: IssueWrite, dependencies: Dependencies) -> Wait:
    issue, assignee = write.issue, write.issue.assignee
    if not issue.assignee_user_id and (wait := _taken(write)):
        return wait
    if issue.failed_agent_id:
        person = assignee if assignee and write.can_act(assignee) else person_in_charge(issue)
        return _after_failure(issue, WaitReason.ATTEMPTS_EXHAUSTED, person)
    if wait := _for_other_issues(issue, dependencies):
        return wait
    if assignee and not write.can_act(assignee):
        return _stuck(issue, WaitReason.AGENT_PAUSED if assignee.agent_id else WaitReason.ASSIGNEE_LEFT)
    if issue.assignee_user_id:
        return Wait(WaitReason.BLOCKED if issue.status == Status.BLOCKED else WaitReason.ASSIGNEE, assignee)
    if issue.status == Status.BLOCKED:
        return _stuck(issue, WaitReason.BLOCKED)
    if issue.assignee_agent_id in issue.needed_reviewer_ids:
        return _stuck(issue, WaitReason.ASSIGNEE_MUST_REVIEW)
    return _offered(issue, write.readiness(assignee)) if assignee else _unassigned(issue)


def _unassigned(issue: Issue) -> Wait:
    readiness = readiest_agent_besides(issue.company_id, issue.needed_reviewer_ids)
    if readiness is None:
        return _stuck(issue, WaitReason.NO_AGENT)
    if readiness == Readiness.READY and issue.status == Status.IN_PROGRESS and not issue.retry_at:
        return _stuck(issue, WaitReason.UNASSIGNED)
    return _offered(issue, readiness)


def _taken(write: IssueWrite) -> Wait | None:
    """By a live run, or by a lost one that may not have stopped."""
    issue = write.issue
    if write.holder:
        return Wait(WaitReason.RUN)
    for recovery in recoveries.open_on(issue):
        if recovery.needs_confirmation:
            # Only its owner and admins may confirm it, and nothing makes an agent that owns it look.
            owner = recovery.owner if recovery.owner and recovery.owner_user_id else None
            admin = person_in_charge(issue, avoiding=[issue.responsible_user_id])
            return Wait(WaitReason.RECOVERY, owner if owner and write.can_act(owner) else admin)
    return None


def _for_other_issues(issue: Issue, dependencies: Dependencies) -> Wait | None:
    blockers, children = dependencies.blockers, dependencies.awaited_children
    for status, reason in (
        (Status.CANCELLED, WaitReason.BLOCKER_CANCELLED),
        (Status.BACKLOG, WaitReason.BLOCKER_IN_BACKLOG),
    ):
        if stalled := [identifier for identifier in blockers if blockers[identifier] == status]:
            return _stuck(issue, reason, stalled)
    if blockers:
        return Wait(WaitReason.BLOCKERS, detail=", ".join(blockers))
    if set(children.values()) == {Status.BACKLOG}:
        return _stuck(issue, WaitReason.CHILDREN_IN_BACKLOG, children)
    return Wait(WaitReason.CHILDREN, detail=", ".join(children)) if children else None


def _offered(issue: Issue, readiness: Readiness | None) -> Wait:
    if issue.retry_at and issue.attempts_exhausted:
        return Wait("")  # the sweep is about to hand it over
    if readiness == Readiness.OVER_BUDGET:
        return _over_budget(issue)
    if issue.retry_at:
        return _after_failure(issue, WaitReason.BACK_OFF)
    if issue.outage_lasted:
        return _after_failure(issue, WaitReason.LONG_OUTAGE, person_in_charge(issue))
    return _after_failure(issue, WaitReason.OUTAGE) if issue.outage_since else Wait(WaitReason.OFFERED)


def _over_budget(issue: Issue) -> Wait:
    agents = over_budget().filter(company=issue.company_id)
    agents = agents.filter(id=issue.taker.id) if issue.taker else agents.exclude(id__in=issue.needed_reviewer_ids)
    names = ", ".join(agents.values_list("name", flat=True))
    return Wait(WaitReason.OVER_BUDGET, person_in_charge(issue), names[: limits.WAIT_DETAIL_LENGTH])


def _stuck(issue: Issue, reason: WaitReason, identifiers: Iterable[str] = ()) -> Wait:
    return Wait(reason, person_in_charge(issue), ", ".join(identifiers))


def _after_failure(issue: Issue, reason: WaitReason, person: Principal | None = None) -> Wait:
    """The words are kept, since the log is not."""
    kept = issue.waiting_detail if issue.waiting_reason == reason else ""
    return Wait(reason, person, kept or last_words(issue.id))
