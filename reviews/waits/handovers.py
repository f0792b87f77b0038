"""Giving an issue to a person when its agent's attempts run out, and giving it back."""

from reviews import limits
from reviews.core import comments
from reviews.core.issue_write import IssueWrite
from reviews.locks import attempts
from reviews.models import Claim, Status, WaitReason
from reviews.principals import Principal
from reviews.queries.logs import last_words
from reviews.queries.people import person_in_charge
from reviews.refusals import Code, Refusal
from reviews.stages import pins, seats
from reviews.stages.kinds.base import verbatim
from reviews.waits import dependencies

# A person may cut these short.
RETRIED = (
    WaitReason.ATTEMPTS_EXHAUSTED,
    WaitReason.BACK_OFF,
    WaitReason.OUTAGE,
    WaitReason.LONG_OUTAGE,
    WaitReason.BLOCKED,
    WaitReason.CHILDREN,
    WaitReason.CHILDREN_IN_BACKLOG,
)


def end_back_off(write: IssueWrite) -> None:
    issue = write.issue
    if not issue.retry_at or issue.retry_at > write.now:
        return
    issue.retry_at = None
    if issue.attempts_exhausted and not write.holder:
        _hand_over(write)


def _hand_over(write: IssueWrite) -> None:
    issue = write.issue
    loops = issue.turns >= limits.TURNS
    tries = issue.turns if loops else issue.attempts
    attempts.forget(issue)
    issue.turns = 0
    claimers = Claim.objects.filter(issue=issue).order_by("-claimed_at").values_list("run__agent", flat=True)
    issue.failed_agent_id = claimers.first()
    what = (
        f"{tries} runs in a row have not submitted this issue"
        if loops
        else f"Attempt {tries} of {tries} did not move this issue"
    )
    words = f"{what}. The last run ended:\n\n{verbatim(last_words(issue.id))}"
    comments.store(write, comments.Text.plain(words))
    if issue.status == Status.IN_REVIEW:
        pins.escalate(write, "attempts_exhausted")
    else:
        person = person_in_charge(issue)
        issue.status, issue.assignee = Status.BLOCKED, person
        write.record("issue.handed_to_person", attempts=tries, participant=person.as_json())


def forget_if_moved(write: IssueWrite) -> None:
    issue = write.issue
    if issue.status == Status.IN_REVIEW:
        is_with_person = issue.escalated and not write.changed("opening_id")
    else:
        is_with_person = issue.status == Status.BLOCKED and issue.assignee_user_id is not None
    if not is_with_person:
        issue.failed_agent_id = None


def retry(write: IssueWrite) -> None:
    """Offer the issue again now, with all of its attempts."""
    issue, reason = write.issue, write.issue.waiting_reason
    if reason not in RETRIED and not issue.failed_agent_id:
        why = WaitReason(reason).label if reason else f"it is {issue.status}"
        message = f"Trying again would not move {issue.identifier}: {why}."
        raise Refusal(Code.STATUS_MISMATCH, message, status=issue.status, reason=reason or None)
    write.record("issue.retried", reason=reason)
    if issue.failed_agent_id:
        _give_back(write, Principal.agent(issue.failed_agent_id))
    dependencies.go_on(write)
    attempts.forget(issue)


def _give_back(write: IssueWrite, agent: Principal) -> None:
    if not write.can_act(agent):
        raise Refusal(Code.NO_ELIGIBLE_PARTICIPANT, "Its agent is paused. Resume it, or give the issue to another.")
    if write.issue.status == Status.IN_REVIEW:
        seats.delegate(write, agent)
    else:
        write.issue.status, write.issue.assignee = Status.TODO, agent
