"""A runner's merge in git. It says so first, so that an approval cannot be taken back while the branch moves."""

from uuid import UUID

from reviews.actors import Actor
from reviews.core.issue_write import IssueWrite
from reviews.issues.transaction import writing
from reviews.locks import ownership
from reviews.models import Issue, StageType
from reviews.models.issues import MERGED_AMISS
from reviews.models.landing import Merge
from reviews.policy.commits import is_commit_id, same_commit
from reviews.queries.changes import change_of
from reviews.refusals import Code, Refusal
from reviews.stages import findings, voting


def begin_merge(actor: Actor, seen: Issue, *, opening_id: UUID, commit: str, target: str) -> None:
    """Saying it again renews the protection."""
    with writing(actor, seen) as write:
        issue = write.issue
        if opening_id != issue.opening_id:
            raise voting.stage_changed(write)
        _require_merger(write)
        if is_commit_id(issue.revision) and not same_commit(issue.revision, commit):
            raise Refusal(Code.STALE_REVISION, "The approved revision is another commit.", revision=issue.revision)
        if why := _why_not_merge(write, target):
            raise Refusal(Code.STATUS_MISMATCH, why, status=issue.status)
        facts = {"commit": commit, "target": target, "state": Merge.State.CALLING, "called_at": write.now}
        _, is_first = Merge.objects.update_or_create(
            opening_id=opening_id, defaults=facts, create_defaults=facts | {"method": write.stage.method, "calls": 1}
        )
        if is_first:
            write.record("issue.merge_started", linkId=None, url=None, revision=commit, target=target)


def abandon_merge(actor: Actor, seen: Issue) -> None:
    with writing(actor, seen) as write:
        _require_merger(write)
        Merge.objects.filter(opening=write.issue.opening_id).update(state=Merge.State.REFUSED)


def _require_merger(write: IssueWrite) -> None:
    if not write.issue.opening_id or write.stage.type != StageType.MERGE:
        raise Refusal(Code.STATUS_MISMATCH, "The issue is not waiting to be merged.", status=write.issue.status)
    voting.require_may_approve(write)
    if not write.holds_lock:
        raise ownership.locked_out(write)


def _why_not_merge(write: IssueWrite, target: str) -> str:
    issue, change = write.issue, change_of(write.issue, write.issue.revision)
    if change and change.target not in ("", target):
        return f"It was reviewed for the branch {change.target}, and may not be merged into {target}."
    if issue.flag_reason in MERGED_AMISS:
        return "Its pull request was merged unreviewed. A person must see to that first."
    if (
        findings.open_findings(write)
        .filter(blocking=True, stage_id=write.stage.public_id)
        .exclude(author_agent_id=write.actor.agent_id)
    ):
        return "A blocking finding is open."
    return ""
