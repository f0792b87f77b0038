"""A flag puts an issue in a person's queue whatever its status, when something upsets its way to being merged."""

from reviews.core.issue_write import IssueWrite
from reviews.models.issues import MERGED_AMISS
from reviews.queries.people import person_in_charge
from reviews.stages import resets


def flag(write: IssueWrite, reason: str) -> None:
    """`reason` is an `Upset`."""
    issue, person = write.issue, person_in_charge(write.issue)
    if issue.flag_reason in MERGED_AMISS and reason not in MERGED_AMISS:  # which nothing lesser may hide
        return
    if (issue.flagged_user_id, issue.flag_reason) == (person.id, reason):
        return
    issue.flagged_user_id, issue.flag_reason, issue.flagged_at = person.id, reason, issue.flagged_at or write.now
    write.record("issue.flagged", participant=person.as_json(), cause=reason)


def clear(write: IssueWrite) -> None:
    if write.issue.flagged_user_id:
        resets.apply(write.issue, resets.unflagged())
        write.record("issue.flag_cleared")
