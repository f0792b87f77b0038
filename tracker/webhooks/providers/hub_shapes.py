"""The payloads and answers that Gitea shares with GitHub."""

from dataclasses import replace
from typing import Literal

from reviews.forges.events import (
    Remark,
    Sender,
    Thread,
)
from reviews.forges.urls import ThreadUrl
from tracker.webhooks.providers.diffs import ListedFile
from tracker.webhooks.providers.hub_checks import Status
from tracker.webhooks.providers.shapes import Commit, Login, Name, Output, Shape, Text, Time, Url


class User(Shape):
    id: int
    type: Text = ""
    login: Login = ""

    def as_sender(self, *, through_app: bool = False) -> Sender:
        # Gitea has no such type, but numbers its own accounts (Actions, Ghost) below zero.
        return Sender(str(self.id)[:200], is_bot=self.type == "Bot" or self.id < 0 or through_app, login=self.login)


class Repo(Shape):
    full_name: Name
    id: Name | None = None
    default_branch: Text = "main"

    def thread(self, address: ThreadUrl) -> Thread:
        return Thread(address, self.full_name, repository_id=self.id or "")


class Branch(Shape):
    ref: Text
    sha: Commit
    repo: Repo | None = None


class Issue(Shape):
    html_url: Url
    title: Text = ""
    state: Text = "open"


class Target(Shape):
    ref: Text
    sha: Text = ""
    repo: Repo | None = None


class PullRequest(Issue):
    head: Branch
    base: Target | None = None
    merged: bool | None = None
    merged_at: Time | None = None  # all that a GitHub review's delivery says of a merge
    updated_at: Time


class Changes(Shape):
    base: object = None
    ref: object = None  # Gitea's name for it


class Head(Shape):
    sha: Commit


class PullRequestAnswer(Shape):
    head: Head
    base: Target
    state: Literal["open", "closed"]
    merged: bool | None = None
    updated_at: Time | None = None
    merged_at: Time | None = None
    merge_base: Text = ""  # Gitea's
    draft: bool | None = None
    mergeable: bool | None = None
    mergeable_state: Text = ""  # GitHub's


class ListedPullRequest(Shape):
    base: Target
    user: User


class StatusPayload(Status):
    sha: Commit
    repository: Repo


class File(Shape):
    filename: Output
    previous_filename: Output = ""
    status: Text = ""
    changes: int = 0
    patch: Output = ""
    contents_url: Text = ""

    def as_listed(self, *, has_patch: bool = True) -> ListedFile:
        old = "" if self.status == "added" else self.previous_filename or self.filename
        new = "" if self.status in ("removed", "deleted") else self.filename
        return ListedFile(old, new, self.patch, is_withheld=has_patch and self.changes > 0 and not self.patch)


class Comment(Shape):
    id: Name
    user: User
    body: Text = ""
    created_at: Time
    performed_via_github_app: object = None

    def as_remark(self, about: Thread | str) -> Remark:
        sender = self.user.as_sender(through_app=self.performed_via_github_app is not None)
        return Remark(f"comment:{self.id}", about, sender, self.created_at, self.body)


class ListedComment(Comment):
    body: Output = ""
    updated_at: Time | None = None

    def as_remark(self, about: Thread | str) -> Remark:
        is_edited = self.updated_at not in (None, self.created_at)
        return replace(super().as_remark(about), is_edited=is_edited)


class Comments(Shape):
    rows: list[ListedComment]


class CommentPayload(Shape):
    repository: Repo
    issue: Issue
    comment: Comment


class PullRequestPayload(Shape):
    repository: Repo
    pull_request: PullRequest
    sender: User
    before: Commit | None = None
    changes: Changes | None = None

    @property
    def thread(self) -> Thread:
        pull = self.pull_request
        return Thread(
            pull.html_url,
            self.repository.full_name,
            pull.title,
            branch=pull.head.ref,
            head=pull.head.sha,
            is_open=pull.state == "open",
            from_own_branch=self._is_from_own_branch(),
            repository_id=self.repository.id or "",
            state="open" if pull.state == "open" else "merged" if pull.merged or pull.merged_at else "closed",
            target=pull.base.ref if pull.base else "",
            updated_at=pull.updated_at,
            merged_at=pull.merged_at,
        )

    def _is_from_own_branch(self) -> bool:
        head, own = self.pull_request.head, self.repository
        # On Gitea any reader can push to `refs/for/BRANCH`. That makes a pull request with no branch and no fork.
        if head.repo is None or head.ref.startswith("refs/pull/"):
            return False
        return head.repo.id == own.id if head.repo.id and own.id else head.repo.full_name == own.full_name
