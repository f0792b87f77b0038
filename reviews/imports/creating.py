"""Making the issues that an import brings for the first time."""

from collections.abc import Sequence

from reviews.db import sql
from reviews.imports import merging
from reviews.imports.batch import Batch
from reviews.imports.entries import IssueEntry
from reviews.locks import ownership
from reviews.models import CLOSED, Issue, Origin, Status, WaitReason
from reviews.policy import rules
from reviews.policy.policies import Policy
from reviews.principals import columns
from reviews.stages.policy_edits import new_stage

_TAKE_NUMBERS = """
    UPDATE reviews_issuecounter SET last_number = last_number + %s WHERE company_id = %s RETURNING last_number
"""


def draft(batch: Batch, entry: IssueEntry, status: str, problems: list[str]) -> Origin:
    """An unsaved issue. If it is open it is in the backlog, until its blockers are in place."""
    creator, unknown_creator = batch.people.author(entry.get("creator", []))
    created_at = batch.past(entry.get("created_at"))
    issue = Issue(
        company_id=batch.company.id,
        external_id=entry.get("external_id", ""),
        **columns("creator", creator),
        responsible_user_id=batch.actor.user_id,
        created_at=created_at,
        updated_at=max(created_at, batch.past(entry.get("updated_at"))),
        imported_at=batch.now,
    )
    brought = merging.nothing_brought(unknown_creator)
    issue.description = merging.note_on_people(brought)
    problems += merging.merge(batch, entry, issue, brought)
    if created := entry.get("created_at"):
        brought["created_at"] = created.timestamp()
    if not entry.get("has_links"):
        brought |= {"parent": None, "blockers": []}
    if issue.status not in CLOSED:
        issue.waiting_reason, issue.waiting_since = WaitReason.BACKLOG, batch.now
        if status == Status.TODO:
            brought["to_release"] = True
    url = entry.get("url", "")
    return Origin(issue=issue, company_id=batch.company.id, key=entry["key"], url=url, brought=brought)


def rows_for_each(policy: Policy) -> int:
    return 3 + sum(1 + len(terms.seats) for terms in policy.stages)


def store(batch: Batch, origins: Sequence[Origin], policy: Policy) -> None:
    """A closed issue gets the policy too, for the day that it is reopened."""
    if not origins:
        return
    issues, stages = [origin.issue for origin in origins], []
    for issue in issues:
        own = [new_stage(issue.id, terms) for terms in policy.stages]
        for position, stage in enumerate(own):
            stage.position = position
        issue.max_review_rounds, issue.policy_mode = policy.max_review_rounds, policy.mode
        issue.needed_reviewer_ids = rules.needed_reviewers(own, [])
        stages += own
    # Foreign keys are checked at the commit, so these go first, and the company's counter is held for less time.
    sql.insert(stages)
    sql.insert([seat for stage in stages for seat in stage.seats])
    ownership.create_locks(issues)
    ((last,),) = sql.rows(_TAKE_NUMBERS, [len(issues), batch.company.id])
    for number, origin in enumerate(origins, last - len(issues) + 1):
        origin.issue.number = number
        origin.issue.identifier = vars(origin)["identifier"] = f"{batch.company.issue_prefix}-{number}"
    sql.insert(issues)
    batch.trace("issues", origins)
    sql.insert(origins)
