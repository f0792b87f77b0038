"""Which approvals still stand, and which stages have still passed."""

from collections.abc import Collection

from reviews.core.issue_write import IssueWrite
from reviews.models import Decision, Stage, Status
from reviews.stages import resets
from reviews.stages.kinds import kind_of
from reviews.stages.kinds.base import PASS, Ruling


def carry(write: IssueWrite) -> None:
    """They outlast a round if the revision and their stage do, and their giver has not since taken over the work."""
    issue = write.issue
    if issue.revision != issue.reviewed_revision:
        resets.apply(issue, resets.no_approvals())
    issue.passed_stage_ids = [id for id in issue.passed_stage_ids if id in issue.frozen_stage_ids]

    def has_lapsed(vote: Decision) -> bool:
        by_author = vote.seat and vote.actor and vote.actor.id in issue.author_ids
        return bool(by_author) or vote.stage_id not in issue.frozen_stage_ids

    drop(write, [vote for vote in write.approvals if has_lapsed(vote)])


def drop(write: IssueWrite, votes: Collection[Decision]) -> None:
    """Their stages have no longer passed, and an override that may have relied on them goes too."""
    issue, stage_ids = write.issue, {vote.stage_id for vote in votes}
    issue.standing_vote_ids = [
        vote.id for vote in write.approvals if vote not in votes and (vote.seat or vote.stage_id not in stage_ids)
    ]
    if issue.status != Status.DONE:
        issue.passed_stage_ids = [id for id in issue.passed_stage_ids if id not in stage_ids]


def lapsed_stages(write: IssueWrite) -> dict[Stage, Ruling]:
    """Those that had passed, on facts that no longer hold."""
    passed = (stage for stage in write.stages.frozen if stage.id in write.issue.passed_stage_ids)
    return {stage: ruling for stage in passed if (ruling := kind_of(stage).judge_again(write, stage)) != PASS}
