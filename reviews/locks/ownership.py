"""The guards and the claims: the only code that writes a lock.

All of it runs under the row locks of the issue, the acting run and the holder: see `reviews.issues.transaction`.
"""

from collections.abc import Iterable
from uuid import UUID

from reviews.core import authority, liveness
from reviews.core.issue_write import IssueWrite
from reviews.costs.usage import expect_usage
from reviews.db import sql
from reviews.locks import attempts, recoveries
from reviews.models import CLOSED, CheckoutLock, Claim, Issue, Run, Status
from reviews.principals import Principal
from reviews.queries.graph import unresolved_blocker_ids
from reviews.refusals import Code, Refusal
from reviews.workspaces import occupancy

# Conditional UPDATEs: the row count is the answer.
_CLAIM_WORK = """
    UPDATE reviews_checkoutlock SET run_id = %(run)s, opening_id = %(opening)s, locked_at = %(now)s, epoch = epoch + 1
    WHERE issue_id = %(issue)s AND run_id IS NOT DISTINCT FROM %(instead_of)s
    AND NOT EXISTS (SELECT FROM reviews_agent WHERE id = %(agent)s AND over_budget_until > %(now)s)
"""
_CLAIM_REVIEW = f"""{_CLAIM_WORK}
    AND EXISTS (
        SELECT FROM reviews_issue AS issue
        WHERE issue.id = issue_id
          AND issue.opening_id = %(opening)s
          AND %(agent)s IN (issue.pinned_agent_id, issue.assignee_agent_id)
    )
"""
_CLAIM_AND_REMEMBER = """
    WITH granted AS ({claim} RETURNING run_id, issue_id, opening_id, locked_at)
    INSERT INTO reviews_claim (run_id, issue_id, opening_id, claimed_at) SELECT * FROM granted
    ON CONFLICT (run_id, issue_id) DO UPDATE SET opening_id = excluded.opening_id, claimed_at = excluded.claimed_at
"""
_FREE = "UPDATE reviews_checkoutlock SET run_id = NULL, opening_id = NULL, locked_at = NULL WHERE issue_id = ANY(%s)"
_TELL_HOLDERS = """
    UPDATE reviews_run AS run SET lost_issue_ids = lost_issue_ids || lost.ids
    FROM (
        SELECT run_id, array_agg(issue_id) AS ids FROM reviews_checkoutlock WHERE issue_id = ANY(%s) GROUP BY run_id
    ) AS lost
    WHERE run.id = lost.run_id
"""


def assert_pending_review_run_ownership(write: IssueWrite) -> None:
    """The fence: refuse a second live run of the assignee while its sibling holds the pending stage.

    Never widen it. Whoever else may decide the stage must get past this lock, or reviews deadlock.
    """
    holder = reap(write)
    issue, actor = write.issue, write.actor
    if (
        issue.status == Status.IN_REVIEW
        and holder is not None
        and holder.agent_id == issue.assignee_agent_id
        and actor.agent_id == issue.assignee_agent_id
        and actor.run_id != holder.id
    ):
        raise _held_by(
            write,
            holder,
            Code.PENDING_REVIEW_STAGE_LOCKED_BY_ANOTHER_RUN,
            "Another live run of this agent holds the pending review. Leave the review to it.",
        )


def assert_no_sibling_claimed_review(write: IssueWrite) -> None:
    """Two runs of an agent that is not the assignee are kept apart by the claim that one of them made."""
    holder, actor = reap(write), write.actor
    if holder and not write.holds_lock and holder.agent_id == actor.agent_id != write.issue.assignee_agent_id:
        raise locked_out(write)


def assert_checkout_owner(write: IssueWrite) -> None:
    """An agent writes work in progress only as the holder, and adopts a free lock on a checkout's terms."""
    reap(write)
    if write.actor.agent_id and not write.holds_lock:
        claim(write)


def reap(write: IssueWrite) -> Run | None:
    """Clear the lock if its holder is not live, and return the live holder, if any."""
    holder = write.holder
    if holder and not holder.is_live(write.now):
        write.events += liveness.mark_lapse(holder, write.now)
        write.record_as_system("issue.lock_reaped", runId=holder.id, agentId=holder.agent_id, runStatus=holder.status)
        recoveries.open_if_lost(write, holder)
        free(write)
        write.reaped = True
    return write.holder


def claim(write: IssueWrite) -> None:
    """Give the acting run the lock, or refuse. The holder asking again changes nothing."""
    reap(write)
    if write.holds_lock:
        return
    if write.issue.status in CLOSED:
        raise Refusal(
            Code.STATUS_MISMATCH, f"The issue is {write.issue.status}. Pick other work.", status=write.issue.status
        )
    if write.issue.status == Status.IN_REVIEW:
        _claim_review(write)
    else:
        _claim_work(write)
    recoveries.settle_before_claim(write)
    occupancy.require_unreserved(write.issue.company_id, write.issue.workspace)
    write.answers_wakes = True


def _claim_work(write: IssueWrite) -> None:
    issue = write.issue
    if issue.assignee not in (None, write.actor.principal):
        raise locked_out(write)
    run = _grant(write, _CLAIM_WORK)
    if blockers := unresolved_blocker_ids([issue.id])[issue.id]:
        raise Refusal(Code.BLOCKED, "The issue waits for its blockers to be done.", unresolvedBlockerIssueIds=blockers)
    issue.status, issue.assignee = Status.IN_PROGRESS, write.actor.principal
    if run.workspace and (issue.workspace_from_run or not issue.workspace):
        issue.workspace, issue.workspace_from_run = run.workspace, True


def _claim_review(write: IssueWrite) -> None:
    """Take the lock only: status, assignee and start time stay as they are."""
    holder, is_pinned = write.holder, write.actor.principal == write.issue.pinned
    displaces = holder and is_pinned and not authority.may_decide(write, Principal.agent(holder.agent_id))
    if displaces:
        sql.execute(_TELL_HOLDERS, [[write.issue.id]])
    _grant(write, _CLAIM_REVIEW, instead_of=holder.id if holder and displaces else None)


def _grant(write: IssueWrite, statement: str, instead_of: UUID | None = None) -> Run:
    issue, run = write.issue, write.run
    if run is None:
        raise not_a_run()
    terms = {"issue": issue.id, "opening": issue.opening_id, "run": run.id, "agent": run.agent_id, "now": write.now}
    if not sql.execute(_CLAIM_AND_REMEMBER.format(claim=statement), terms | {"instead_of": instead_of}):
        raise _over_budget(run) if run.agent.is_over_budget(write.now) else locked_out(write)
    expect_usage(write, run)
    if issue.id in run.lost_issue_ids:
        run.lost_issue_ids = [id for id in run.lost_issue_ids if id != issue.id]
        run.save(update_fields=["lost_issue_ids"])
    write.holder, write.reassess = run, True
    write.lock = CheckoutLock(
        issue_id=issue.id, run_id=run.id, opening_id=issue.opening_id, epoch=write.lock.epoch + 1, locked_at=write.now
    )
    write.record(
        "issue.checked_out",
        runId=run.id,
        agentId=run.agent_id,
        lockEpoch=write.lock.epoch,
        openingId=issue.opening_id,
        displacedRunId=instead_of,
    )
    return run


def follow_opening(write: IssueWrite) -> None:
    """The acting run has sent the review back to a stage, so its next verdict is meant for that one."""
    if write.run and write.changed("opening_id"):
        claims = Claim.objects.filter(run=write.run, issue=write.issue, opening__isnull=False)
        claims.update(opening_id=write.issue.opening_id)


def create_lock(issue: Issue, batch: sql.Batch | None = None) -> CheckoutLock:
    lock = CheckoutLock(issue=issue)
    (batch or sql).insert([lock])
    return lock


def create_locks(issues: list[Issue]) -> None:
    sql.insert([CheckoutLock(issue=issue) for issue in issues])


def free(write: IssueWrite, batch: sql.Batch | None = None) -> None:
    """Clear the lock, at once or with the `batch`. Its holder's run goes on, and is told unless this is its own act."""
    if write.holder:
        if write.holder.is_live(write.now) and write.holder != write.run:
            sql.execute(_TELL_HOLDERS, [[write.issue.id]])
        attempts.back_off(write, write.holder)
        write.freed, write.reassess = write.holder, True
        (batch or sql).execute(_FREE, [[write.issue.id]])
        write.lock, write.holder = CheckoutLock(issue_id=write.issue.id, epoch=write.lock.epoch), None


def free_all(issue_ids: Iterable[UUID]) -> None:
    """Clear the locks of issues whose rows the caller has locked, and whose dead holders it has reaped."""
    ids = list(issue_ids)
    sql.execute(_TELL_HOLDERS, [ids])
    sql.execute(_FREE, [ids])


def free_if_obsolete(write: IssueWrite) -> None:
    """A lock lasts only while the status, the stage and its holder's part in them do."""
    issue, holder = write.issue, write.holder
    if holder and not (
        issue.status in (Status.IN_PROGRESS, Status.IN_REVIEW)
        and write.lock.opening_id == issue.opening_id
        and not write.changed("submission")  # a check that is red already sends the work straight back
        and holder.agent_id in (issue.assignee_agent_id, issue.pinned_agent_id)
    ):
        write.record("issue.lock_freed", runId=holder.id, agentId=holder.agent_id)
        free(write, write.batch)


def not_a_run() -> Refusal:
    return Refusal(Code.FORBIDDEN, "Only an agent's run can hold a lock. Use a run token.")


def _over_budget(run: Run) -> Refusal:
    message = "This agent has used up today's budget, so it gets no new work. Finish the run."
    return Refusal(Code.OVER_BUDGET, message, until=run.agent.over_budget_until)


def locked_out(write: IssueWrite) -> Refusal:
    if write.holder:
        message = "Another live run holds this issue. Pick other work, or try again once that run has ended."
    else:
        message = "This issue is reserved for its assignee or its current reviewer. Pick other work."
    return _held_by(write, write.holder, Code.ISSUE_LOCKED, message)


def _held_by(write: IssueWrite, holder: Run | None, code: Code, message: str) -> Refusal:
    return Refusal(
        code,
        message,
        issueId=write.issue.id,
        status=write.before["status"],
        assigneeAgentId=write.before["assignee_agent_id"],
        checkoutRunId=holder and holder.id,
        executionRunId=holder and holder.id,
        holderAgentId=holder and holder.agent_id,
        leaseExpiresAt=holder and holder.lease_expires_at,
        actorAgentId=write.actor.agent_id,
        actorRunId=write.actor.run_id,
    )
