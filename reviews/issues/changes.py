"""Accounts of what a revision changes. A more trusted one replaces a less trusted one, and never the other way."""

from reviews import limits
from reviews.core.issue_write import IssueWrite
from reviews.models import Status, Upset
from reviews.models.changes import Change, Reporter
from reviews.policy.accounts import Account
from reviews.policy.commits import revision_key
from reviews.queries.changes import change_of, under_review
from reviews.stages import transitions


def report(write: IssueWrite, account: Account, by: Reporter) -> Change:
    """Returns the account that stands."""
    issue, earlier = write.issue, change_of(write.issue, account.revision)
    if earlier and Reporter.values.index(earlier.reported_by) > Reporter.values.index(by):
        return earlier
    diff = _cut(account.diff)
    fields = {
        "base": account.base,
        "target": account.target or (earlier.target if earlier else ""),
        "paths": list(dict.fromkeys(account.paths)),
        "lacks_paths": account.lacks_paths,
        "diff": diff,
        "is_cut": account.is_cut or diff != account.diff,
        "reported_by": by,
    }
    if earlier and all(getattr(earlier, name) == value for name, value in fields.items()):
        return earlier
    change, _ = issue.changes.update_or_create(
        revision=revision_key(account.revision), defaults=fields | {"reported_at": write.now}
    )
    write.record("issue.change_reported", revision=change.revision, reportedBy=by, pathCount=len(change.paths))
    if not issue.submission or not under_review(issue).filter(id=change.id).exists():
        return change
    if earlier and _misled(earlier, change):
        transitions.void_approvals(write, Upset.CHANGE_DIFFERS)
    if not (issue.status == Status.IN_REVIEW and write.changed("opening_id")):
        transitions.apply_rules(write)
    return change


def _misled(earlier: Change, change: Change) -> bool:
    """Two tools may word one diff differently, so only an author's own second thoughts are compared in full."""
    if earlier.reported_by == Reporter.FORGE:
        # The target branch has moved under it. Another target has restarted the review already.
        has_grown = set(change.paths) - set(earlier.paths) or change.diff.count("\n") > earlier.diff.count("\n")
        return earlier.target == change.target and bool(has_grown)
    if earlier.target and change.target not in ("", earlier.target):
        return True
    return set(earlier.paths) != set(change.paths) or (
        change.reported_by == Reporter.AUTHOR and bool(earlier.diff) and earlier.diff != change.diff
    )


def _cut(diff: str) -> str:
    """Before a file if that keeps at least half, or else before a line."""
    if len(diff) <= limits.DIFF_LENGTH:
        return diff
    end = diff.rfind("\ndiff --git ", limits.DIFF_LENGTH // 2, limits.DIFF_LENGTH)
    return diff[: (end if end > 0 else diff.rfind("\n", 0, limits.DIFF_LENGTH)) + 1]
