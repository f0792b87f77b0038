"""Raising findings and resolving them. A stage does not pass while a blocking one that was raised in it is open."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self
from uuid import UUID

from django.db.models import Q, QuerySet

from reviews import limits
from reviews.core import authority, outbox
from reviews.core.issue_write import IssueWrite
from reviews.models import Decision, Outcome, Stage
from reviews.models.changes import Finding, FindingReply
from reviews.policy import paths
from reviews.principals import columns
from reviews.refusals import Code, Refusal, invalid, not_found


@dataclass(frozen=True)
class Draft:
    body: str
    path: str = ""
    line: int | None = None
    # None: it blocks if it comes with a request for changes.
    blocking: bool | None = None
    on_old_side: bool = False
    external_id: str = ""
    # The one that it is about, if not the issue's.
    revision: str = ""

    @classmethod
    def typed(cls, body: str, path: str = "", line: int | None = None, **more: Any) -> Self:
        """From what a reviewer has sent."""
        if not body.strip() or (line and not path):
            raise invalid("findings", "A finding needs a body, and a path if it has a line.")
        return cls(body, path and paths.cleaned(path, "path"), line, **more)


def open_findings(write: IssueWrite) -> QuerySet[Finding]:
    found = Finding.objects.filter(issue_id=write.issue.id, resolved_at=None)
    return found if write.issue.has_findings else found.none()


def check_decision(
    write: IssueWrite, decision: Decision, drafts: Sequence[Draft], named: Collection[UUID], *, passes: bool
) -> list[UUID]:
    """Refuse the decision, or return the findings that it resolves. It writes nothing."""
    approves, stage_id = decision.outcome == Outcome.APPROVED, decision.stage.public_id
    require_room(write, len(drafts))
    if approves and any(draft.blocking for draft in drafts):
        message = "An approval cannot come with a blocking finding. Request changes, or send it as not blocking."
        raise Refusal(Code.OPEN_FINDINGS, message)
    if not (write.issue.has_findings or named):
        return []
    if Finding.objects.filter(issue_id=write.issue.id, id__in=named).count() < len(set(named)):
        raise not_found("finding on this issue", field="resolves")

    other_stages = [stage.public_id for stage in write.stages.frozen if stage.public_id != stage_id]
    blocks_another = Q(blocking=True, stage_id__in=other_stages)
    if open_findings(write).filter(blocks_another, id__in=named).exists():
        raise invalid("resolves", "One of these findings blocks another stage, whose reviewers must resolve it.")
    wanted = Q(id__in=named)
    if approves:
        wanted |= Q(author_agent_id=decision.actor_agent_id) if decision.actor_agent_id else ~Q(id__in=named)
    resolved = list(open_findings(write).filter(wanted).exclude(blocks_another).values_list("id", flat=True))

    left = open_findings(write).filter(blocking=True, stage_id=stage_id).exclude(id__in=resolved)
    if passes and (ids := list(left.values_list("id", flat=True))):
        message = f"{len(ids)} blocking finding(s) are open. Name those that are dealt with in resolves, and approve."
        raise Refusal(Code.OPEN_FINDINGS, message, findingIds=ids)
    return resolved


def resolve(write: IssueWrite, decision: Decision, ids: Collection[UUID]) -> None:
    if ids:
        Finding.objects.filter(id__in=ids).update(resolved_by_id=decision.id, resolved_at=write.now)
        write.record("issue.findings_resolved", findingIds=list(ids), decisionId=decision.id)


def reopen(write: IssueWrite, votes: Collection[Decision]) -> None:
    """What an approval resolved is open again once it is withdrawn."""
    if write.issue.has_findings:
        resolved = Finding.objects.filter(issue_id=write.issue.id, resolved_by__in=[vote.id for vote in votes])
        resolved.update(resolved_by=None, resolved_at=None)


def stage_to_block(write: IssueWrite) -> Stage | None:
    """The pending stage if the actor may vote there, or else the next in which they have a seat."""
    issue, me = write.issue, write.actor.principal
    if me is None or me.id in issue.author_ids:
        return None
    if authority.may_decide(write, me) and write.stage.seats:
        return write.stage
    unpassed = (stage for stage in write.stages.frozen if stage.id not in issue.passed_stage_ids)
    return next((stage for stage in unpassed if me in stage.principals), None)


def raise_with(write: IssueWrite, decision: Decision, drafts: Sequence[Draft]) -> None:
    """A stage that takes no votes could never resolve a finding, so it has none."""
    if drafts:
        stage = decision.stage if decision.stage.seats else stage_to_block(write)
        add(write, drafts, stage, decision)


def add(
    write: IssueWrite, drafts: Sequence[Draft], stage: Stage | None, decision: Decision | None = None
) -> list[Finding]:
    issue, objects = write.issue, bool(decision and decision.outcome == Outcome.CHANGES_REQUESTED)
    findings = [
        Finding(
            issue_id=issue.id,
            stage_id=stage.public_id if stage else None,
            decision_id=decision.id if decision else None,
            **columns("author", write.actor.principal),
            revision=draft.revision or issue.revision,
            path=draft.path,
            line=draft.line,
            on_old_side=draft.on_old_side,
            body=draft.body,
            blocking=stage is not None and (objects if draft.blocking is None else draft.blocking),
            external_id=draft.external_id,
            created_at=write.now + timedelta(microseconds=position),  # which keeps their order
        )
        for position, draft in enumerate(drafts)
    ]
    issue.has_findings = True
    Finding.objects.bulk_create(findings)
    write.record("issue.findings_raised", findingIds=[each.id for each in findings])
    if write.actor.agent_id and not all(draft.external_id for draft in drafts):
        outbox.queue_findings(issue.id)
    return findings


def reply(write: IssueWrite, finding: Finding, body: str) -> FindingReply:
    if finding.replies.count() >= limits.REPLIES:
        raise invalid("body", f"A finding has at most {limits.REPLIES} replies. Comment on the issue instead.")
    by = columns("author", write.actor.principal)
    stored = finding.replies.create(body=body, created_at=write.now, **by)
    write.record("issue.finding_answered", findingId=finding.id, replyId=stored.id)
    return stored


def require_room(write: IssueWrite, more: int) -> None:
    if more and write.issue.findings.count() + more > limits.FINDINGS:
        raise invalid("findings", f"An issue has at most {limits.FINDINGS} findings. Say the rest in a comment.")
