"""Reporting what a revision changes, and remarking on it."""

from dataclasses import replace
from uuid import UUID

from reviews.actors import Actor
from reviews.core import authority
from reviews.core.issue_write import IssueWrite
from reviews.issues import abbreviations, changes
from reviews.issues.transaction import require_open, writing
from reviews.locks import ownership
from reviews.models import CLOSED, Issue, Status
from reviews.models.changes import Change, Finding, FindingReply, Reporter
from reviews.policy.accounts import Account
from reviews.refusals import Code, Refusal, invalid
from reviews.stages import findings, voting
from reviews.stages.findings import Draft


def report_change(actor: Actor, seen: Issue, account: Account) -> Change:
    """Returns the account that stands, which is another if that is more trusted."""
    with writing(actor, seen) as write:
        require_open(write.issue)
        revision = abbreviations.expand_read(write.issue, account.revision) or account.revision
        return changes.report(write, replace(account, revision=revision), _reporter(write))


def _reporter(write: IssueWrite) -> Reporter:
    issue, me = write.issue, write.actor.principal
    if issue.status != Status.IN_REVIEW:
        if issue.status == Status.IN_PROGRESS:
            ownership.assert_checkout_owner(write)
        authority.require_editor(write)
        return Reporter.AUTHOR
    if me and me.id in (*issue.author_ids, *issue.reviser_ids):
        return Reporter.AUTHOR
    reviews = authority.may_decide(write, me) or any(me in stage.principals for stage in write.stages.frozen)
    if not (reviews or write.actor.is_admin_of(issue.company_id)):
        raise Refusal(Code.FORBIDDEN, "Under review, only an author or a reviewer reports the change.")
    ownership.assert_pending_review_run_ownership(write)
    ownership.assert_no_sibling_claimed_review(write)
    return Reporter.REVIEWER


def add_finding(actor: Actor, seen: Issue, draft: Draft, *, opening_id: UUID | None = None) -> Finding:
    """One that comes without a decision. It blocks only if it says so."""
    with writing(actor, seen) as write:
        issue = write.issue
        if opening_id and opening_id != issue.opening_id:
            raise voting.stage_changed(write)
        if draft.revision and abbreviations.expand_read(issue, draft.revision) != issue.revision:
            message = "The issue is at another revision now. Read that, then remark on it."
            raise Refusal(Code.STALE_REVISION, message, revision=issue.revision or None)
        if issue.opening_id:
            ownership.assert_pending_review_run_ownership(write)
            ownership.assert_no_sibling_claimed_review(write)
        stage = findings.stage_to_block(write) if issue.status not in CLOSED else None
        if draft.blocking and stage is None:
            message = "Only a reviewer of a stage that has yet to pass can block it. Send the finding as not blocking."
            raise Refusal(Code.NOT_A_DECIDER, message)
        findings.require_room(write, 1)
        return findings.add(write, [replace(draft, revision="")], stage)[0]


def reply_to_finding(actor: Actor, finding: Finding, body: str) -> FindingReply:
    """A reply resolves nothing, and is never read as a verdict."""
    if not body.strip():
        raise invalid("body", "A reply cannot be blank.")
    with writing(actor, finding.issue, despite_tree_hold=True) as write:
        return findings.reply(write, finding, body)
