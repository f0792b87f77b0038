"""GitLab's webhooks about merge requests and their notes."""

import re
from dataclasses import replace
from hashlib import sha256
from typing import Annotated

from pydantic import BeforeValidator, Field

from reviews.forges.events import (
    NO_COMMIT,
    Closure,
    Dismissal,
    Dismissed,
    ForgeEvent,
    Ignored,
    LineComment,
    Push,
    Remark,
    Retitle,
    Sender,
    Thread,
)
from reviews.forges.urls import ThreadUrl
from reviews.grammar.verdicts import Outcome
from tracker.webhooks.providers.base import EDIT, unused
from tracker.webhooks.providers.gitlab_answers import state_of
from tracker.webhooks.providers.shapes import Commit, Identified, Line, Login, Name, Output, Shape, Text, Time, Url

MAX_REVIEWERS = 1000

# The names that GitLab gives to the accounts behind access tokens and service accounts.
_BOT_NAME = re.compile(r"(?:project|group)_\d+_bot|service_account_")


class User(Shape):
    id: Name
    username: Login = ""
    bot: bool = False

    def as_sender(self) -> Sender:
        return Sender(self.id, is_bot=self.bot or bool(_BOT_NAME.match(self.username)), login=self.username)


class LastCommit(Shape):
    id: Commit


class MergeRequest(Shape):
    title: Text = ""
    state: Text = "opened"
    source_branch: Text = ""
    source_project_id: Name | None = None
    target_project_id: Name
    target_branch: Text = ""
    last_commit: LastCommit | None = None
    updated_at: Time | None = None

    def as_thread(self, address: ThreadUrl, project: Identified) -> Thread:
        return Thread(
            address,
            project.id,
            self.title,
            branch=self.source_branch,
            head=self.last_commit.id if self.last_commit else "",
            is_open=self.state == "opened",
            from_own_branch=self.source_project_id == self.target_project_id,
            repository_id=project.id,
            source_repository=self.source_project_id or "",
            state=state_of(self.state),
            target=self.target_branch,
            updated_at=self.updated_at,
        )


class ListedMergeRequest(MergeRequest):
    web_url: Url
    sha: Commit | None = None
    author: User
    updated_at: Time

    def as_opening(self) -> Push:
        thread = self.as_thread(self.web_url, Identified(id=self.target_project_id))
        return Push(replace(thread, head=self.sha or ""), self.author.as_sender(), self.updated_at, NO_COMMIT)


class ListedNote(Shape):
    id: Name
    author: User
    body: Output = ""
    created_at: Time
    updated_at: Time | None = None
    system: bool = False

    def as_remark(self) -> Remark:
        is_edited = self.updated_at not in (None, self.created_at)
        return Remark(
            f"comment:{self.id}", "", self.author.as_sender(), self.created_at, self.body, is_edited=is_edited
        )


class Position(Shape):
    head_sha: Commit | None = None
    old_path: Text = ""
    new_path: Text = ""
    old_line: Line | None = None
    new_line: Line | None = None


class Note(Shape):
    id: Name
    url: Url
    note: Text = ""
    created_at: Time
    updated_at: Time
    action: Name | None = None
    system: bool = False
    position: Position | None = None
    discussion_id: Text = ""

    def on_line(self, sender: Sender) -> LineComment | None:
        at = self.position
        if at is None or not (path := at.new_path or at.old_path):
            return None
        line, is_old = at.new_line or at.old_line or None, bool(at.old_line and not at.new_line)
        return LineComment(self.id, sender, self.note, path, line, at.head_sha or "", is_old, self.discussion_id)


class NotePayload(Shape):
    user: User
    project: Identified
    object_attributes: Note
    merge_request: MergeRequest | None = None


class MergeRequestAction(MergeRequest):
    url: Url
    action: Text = ""
    updated_at: Time
    actioned_at: Time | None = None
    oldrev: Commit | None = None
    system: bool | None = None


class Reviewer(Identified):
    state: Text = ""


class ReviewerChange(Shape):
    previous: Annotated[list[Reviewer], Field(max_length=MAX_REVIEWERS)] = []
    current: Annotated[list[Reviewer], Field(max_length=MAX_REVIEWERS)] = []

    def turned_to(self, state: str, user: User) -> bool:
        reviewer = Reviewer(id=user.id, state=state)
        return reviewer in self.current and reviewer not in self.previous


def named_pair(value: object) -> object:
    """GitLab documents this change both as an object and as a pair."""
    return dict(zip(("previous", "current"), value, strict=False)) if isinstance(value, list) else value


class Changes(Shape):
    reviewers: Annotated[ReviewerChange | None, BeforeValidator(named_pair)] = None
    target_branch: object = None


class MergeRequestPayload(Shape):
    user: User
    project: Identified
    object_attributes: MergeRequestAction
    changes: Changes | None = None


def note_event(sent: NotePayload) -> ForgeEvent:
    note = sent.object_attributes
    if note.system:
        return Ignored("GitLab wrote this note itself.")
    is_new = note.action == "create" if note.action else note.updated_at == note.created_at  # no action before 16.11
    if not is_new:
        return EDIT
    thread = (
        sent.merge_request.as_thread(note.url, sent.project)
        if sent.merge_request
        else Thread(note.url, sent.project.id, repository_id=sent.project.id)
    )
    sender = sent.user.as_sender()
    return Remark(f"comment:{note.id}", thread, sender, note.created_at, note.note, on_line=note.on_line(sender))


def merge_request_event(name: str, sent: MergeRequestPayload) -> ForgeEvent:
    request = sent.object_attributes
    thread, sender = request.as_thread(request.url, sent.project), sent.user.as_sender()
    at = request.actioned_at or request.updated_at
    if thread.head and (request.action in ("open", "reopen") or (request.action == "update" and request.oldrev)):
        before = NO_COMMIT if request.action == "open" else request.oldrev or ""
        return Push(thread, sender, at, before, is_reopening=request.action == "reopen")
    if outcome := _outcome(sent):
        # A review has no id here. `updated_at` is from before it, so without `actioned_at` it has no time either.
        fingerprint = sha256(repr((sender.id, at.timestamp(), outcome, thread.head)).encode()).hexdigest()
        return Remark(f"review:{fingerprint}", thread, sender, request.actioned_at, "", outcome, thread.head)
    # When a push resets the approvals, GitLab names the pusher, and the push itself restarts the review.
    if request.action in ("unapproval", "unapproved") and not request.system:
        fingerprint = sha256(repr((sender.id, at.timestamp(), thread.head)).encode()).hexdigest()
        return Dismissal(thread, Dismissed(f"unapproval:{fingerprint}", sender.id, request.actioned_at))
    if request.action in ("close", "merge"):
        return Closure(thread, sender)
    if request.action in ("open", "update"):
        return Retitle(thread, sender, is_retarget=bool(sent.changes and sent.changes.target_branch))
    return unused(name, request.action)


def _outcome(sent: MergeRequestPayload) -> Outcome | None:
    if sent.object_attributes.action in ("approval", "approved"):  # the last approval needed is sent as `approved`
        return "approved"
    reviewers = sent.changes.reviewers if sent.changes else None
    return "changes_requested" if reviewers and reviewers.turned_to("requested_changes", sent.user) else None
