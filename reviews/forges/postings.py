"""A forge keeps one status for a commit, so the commit gets the worst among all that it stands for."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from reviews.forges import merge_queue
from reviews.forges.repositories import in_one_repository
from reviews.forges.statuses import CommitStatus, commit_status
from reviews.models.forges import ForgeThread, MergeGroup, WebhookSource

_WORST_FIRST = ("failure", "pending", "success")


@dataclass(frozen=True)
class Posting:
    """A status that a commit should show in one repository."""

    status: CommitStatus
    issue_id: UUID | None  # the issue that gives it
    threads: list[ForgeThread]
    group: MergeGroup | None = None

    @property
    def source(self) -> WebhookSource | None:
        return next((thread.source for thread in self.threads if thread.source and thread.source.can_answer), None)

    @property
    def is_shown(self) -> bool:
        if self.group:
            return bool(self.group.shown_status == asdict(self.status))
        return all(each.shown_status == self._as_shown(each) and not each.status_error for each in self.threads)

    def note_sending(self) -> None:
        """If the worker dies during the call, nobody knows what the forge shows."""
        if self.group:
            MergeGroup.objects.filter(id=self.group.id).update(shown_status=None)
            return
        for thread in self.threads:
            if thread.shown_status:
                self._row(thread).update(shown_status=thread.shown_status | {"unsure": True})

    def note_shown(self) -> None:
        if self.group:
            MergeGroup.objects.filter(id=self.group.id).update(shown_status=asdict(self.status))
            self._row(self.group.thread).update(status_error="")
            return
        for thread in self.threads:
            self._row(thread).update(shown_status=self._as_shown(thread), status_error="")

    def note_error(self, error: str) -> None:
        for thread in self.threads:
            self._row(thread).update(status_error=error)

    def _row(self, thread: ForgeThread) -> QuerySet[ForgeThread]:
        """Unless it has moved on to another commit meanwhile."""
        return ForgeThread.objects.filter(id=thread.id, head=thread.head)

    def _as_shown(self, thread: ForgeThread) -> dict[str, Any]:
        return asdict(self.status) | ({"pipelines": thread.pipelines} if thread.pipelines else {})


def commits_affected_by(thread: ForgeThread) -> list[str]:
    status = commit_status(thread)
    own = [(thread.shown_status or {}).get("commit"), status.commit if status else None]
    return [commit for commit in dict.fromkeys([*own, *merge_queue.queued_commits(thread)]) if commit]


def threads_at(company_id: UUID, commit: str) -> QuerySet[ForgeThread]:
    has_no_head = Q(head="") & (Q(issue__revision=commit) | Q(issue=None, shown_status__commit=commit))
    threads = ForgeThread.objects.filter(Q(head=commit) | has_no_head, head__in=(commit, ""), company_id=company_id)
    return threads.exclude(source=None).select_related("source", "issue").order_by("created_at", "id")


def turns_green(thread: ForgeThread) -> bool:
    status = commit_status(thread)
    shown = thread.shown_status or {}
    return bool(status and status.state == "success" and not asdict(status).items() <= shown.items())


def postings_for(company_id: UUID, commit: str) -> list[Posting]:
    groups = merge_queue.unmerged(company_id).filter(commit=commit)
    return [*_for_pull_requests(company_id, commit), *map(_for_group, groups)]


def _for_pull_requests(company_id: UUID, commit: str) -> list[Posting]:
    by_repository: list[list[Posting]] = []
    for thread in threads_at(company_id, commit):
        if (status := commit_status(thread)) and status.commit == commit:
            posting = Posting(status, thread.issue_id, [thread])
            if peers := next((each for each in by_repository if in_one_repository(each[0].threads[0], thread)), None):
                peers.append(posting)
            else:
                by_repository.append([posting])
    return [replace(_speaker(peers), threads=[each.threads[0] for each in peers]) for peers in by_repository]


def _speaker(peers: list[Posting]) -> Posting:
    """A pull request that was unlinked, closed or merged speaks only if no other does."""
    linked = [each for each in peers if each.issue_id]
    return _worst([each for each in linked if each.threads[0].state == ForgeThread.State.OPEN] or linked or peers)


def _for_group(group: MergeGroup) -> Posting:
    worst = _worst(map(_of_member, merge_queue.with_those_ahead(group)))
    return Posting(replace(worst.status, commit=group.commit), worst.issue_id, [group.thread], group)


def _of_member(group: MergeGroup) -> Posting:
    thread, words = group.thread, "Holds a pull request that is linked to no issue"
    if group.state != MergeGroup.State.QUEUED or group.head != thread.head:
        words = "Holds a pull request that has changed or left the queue"
    elif thread.issue_id:
        for posting in _for_pull_requests(thread.company_id, group.head):
            if thread in posting.threads:
                return posting
        words = "Holds a pull request whose head is not known"
    return Posting(CommitStatus(group.commit, "pending", words), thread.issue_id, [thread])


def _worst(postings: Iterable[Posting]) -> Posting:
    return min(postings, key=lambda posting: _WORST_FIRST.index(posting.status.state))
