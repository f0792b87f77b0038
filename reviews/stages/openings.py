"""Beginning and ending the period in which a stage is pending."""

from reviews.core.issue_write import IssueWrite
from reviews.db.sql import Batch
from reviews.locks import recoveries
from reviews.models import Opening, ReviewStatus, Stage, Status
from reviews.stages import resets
from reviews.stages.kinds import kind_of


def begin(write: IssueWrite, stage: Stage) -> None:
    issue = write.issue
    opening = Opening(issue_id=issue.id, stage_id=stage.id, revision=issue.revision, opened_at=write.now)
    _batch(write).insert([opening])
    issue.status, issue.review_status = Status.IN_REVIEW, ReviewStatus.PENDING
    issue.stage_id, issue.opening_id, issue.opened_at = stage.id, opening.id, write.now
    write.record(
        "issue.stage_opened",
        openingId=opening.id,
        stageId=stage.public_id,
        stageType=stage.type,
        stageIndex=issue.frozen_stage_ids.index(stage.id),
        revision=issue.revision or None,
    )
    kind_of(stage).opened(write)


def close(write: IssueWrite) -> None:
    issue = write.issue
    if issue.opening_id:
        kind_of(write.stage).closing(write)
    _batch(write).execute("UPDATE reviews_opening SET closed_at = %s WHERE id = %s", [write.now, issue.opening_id])
    resets.apply(issue, resets.stage_closed())
    recoveries.resolve_as_moot(write)


def _batch(write: IssueWrite) -> Batch:
    """Only one opening may be pending, so each change must see the last."""
    if write.openings_changed:
        write.batch.send()
    write.openings_changed = True
    return write.batch
