"""Which commits of which pull requests the approvals of an issue cover."""

from reviews.forges.urls import parse_thread_url
from reviews.issues.abbreviations import is_revision, whole_revision
from reviews.models import Decision, Issue, Participant, StageType
from reviews.models.forges import ForgeThread, RemarkReceipt
from reviews.queries.checks import not_green, required_names


def revision_covers(issue: Issue, thread: ForgeThread, commit: str) -> bool:
    """Whether a review of the issue at its revision is a review of this commit of one of its pull requests."""
    if is_revision(issue, commit):
        return True
    if commit != thread.head and thread.pushed_at:
        return False
    # Of several pull requests, the one pushed to last gives the revision, which then stands for all their heads.
    return not issue.revision or issue.links.exclude(id=thread.id).filter(head__iexact=whole_revision(issue)).exists()


def was_approved(issue: Issue, thread: ForgeThread, commit: str) -> bool:
    """Whether every approval that stands was given for this commit of this pull request, with its present target."""
    approvals = list(Decision.objects.filter(id__in=issue.standing_vote_ids))
    if not revision_covers(issue, thread, commit):
        return False
    if not approvals:  # which will do only if nobody was to give one
        voters = Participant.objects.filter(stage__in=issue.frozen_stage_ids).exclude(stage__type=StageType.MERGE)
        return bool(issue.frozen_stage_ids) and not voters.exists() and is_revision(issue, commit)
    receipts = {each.decision_id: each for each in RemarkReceipt.objects.filter(decision__in=approvals, decided=True)}
    return all(_covers(each, receipts.get(each.id), issue, thread, commit) for each in approvals)


def has_green_checks(issue: Issue, commit: str) -> bool:
    return not not_green(issue, issue.revision if is_revision(issue, commit) else commit, required_names(issue))


def has_had_another_pull_request(issue: Issue, thread: ForgeThread) -> bool:
    links = issue.events.filter(action="issue.linked").values_list("details", flat=True)
    return any(each["linkId"] != str(thread.id) and parse_thread_url(each["url"]).is_pull_request for each in links)


def _covers(approval: Decision, receipt: RemarkReceipt | None, issue: Issue, thread: ForgeThread, commit: str) -> bool:
    if thread.retargeted_at and approval.created_at < thread.retargeted_at:
        return False
    if receipt and (receipt.thread_id, receipt.commit) == (thread.id, commit):
        return True
    # It was given elsewhere, so the pull request must have been part of the work. A stranger's never is.
    if is_revision(issue, commit) and not has_had_another_pull_request(issue, thread):
        return True
    given_at = (receipt and receipt.written_at) or approval.created_at
    was_there = all(moment <= given_at for moment in (thread.linked_at, thread.moved_at) if moment)
    was_shown = is_revision(issue, commit) and not (receipt and receipt.commit)
    return was_there and (thread.trusted or was_shown)
