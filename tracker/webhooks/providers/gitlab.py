import re
from hashlib import sha256
from typing import Annotated
from urllib.parse import quote

from pydantic import BeforeValidator, Field

from reviews.forges.events import NO_COMMIT, ForgeEvent, Ignored, Push, Remark, Retitle, Sender, Thread
from reviews.forges.urls import ThreadUrl
from reviews.verdicts import Outcome
from tracker.webhooks.providers.base import EDIT, ApiCall, Forge, Headers, Payload, Repository, unused
from tracker.webhooks.providers.shapes import Commit, Name, Shape, Text, Time, Url
from tracker.webhooks.providers.signatures import is_same, is_standard_webhook

MAX_REVIEWERS = 1000

# The names that GitLab gives to the accounts behind access tokens and service accounts.
_BOT_NAME = re.compile(r"(?:project|group)_\d+_bot|service_account_")


class User(Shape):
    id: Name
    username: Text = ""
    bot: bool = False

    def as_sender(self) -> Sender:
        return Sender(self.id, is_bot=self.bot or bool(_BOT_NAME.match(self.username)))


class Identified(Shape):
    id: Name


class LastCommit(Shape):
    id: Commit


class MergeRequest(Shape):
    title: Text = ""
    state: Text = "opened"
    source_branch: Text = ""
    source_project_id: Name | None = None
    target_project_id: Name
    last_commit: LastCommit | None = None

    def as_thread(self, address: ThreadUrl, project: Identified) -> Thread:
        return Thread(
            address,
            project.id,
            self.title,
            branch=self.source_branch,
            head=self.last_commit.id if self.last_commit else "",
            is_open=self.state == "opened",
            from_own_branch=self.source_project_id == self.target_project_id,
        )


class Note(Shape):
    id: Name
    url: Url
    note: Text = ""
    created_at: Time
    updated_at: Time
    action: Name | None = None
    system: bool = False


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


class Reviewer(Identified):
    state: Text = ""


class ReviewerChange(Shape):
    previous: Annotated[list[Reviewer], Field(max_length=MAX_REVIEWERS)] = []
    current: Annotated[list[Reviewer], Field(max_length=MAX_REVIEWERS)] = []

    def turned_to(self, state: str, user: User) -> bool:
        reviewer = Reviewer(id=user.id, state=state)
        return reviewer in self.current and reviewer not in self.previous


def _named_pair(value: object) -> object:
    """GitLab documents this change both as an object and as a pair."""
    return dict(zip(("previous", "current"), value, strict=False)) if isinstance(value, list) else value


class Changes(Shape):
    reviewers: Annotated[ReviewerChange | None, BeforeValidator(_named_pair)] = None


class MergeRequestPayload(Shape):
    user: User
    project: Identified
    object_attributes: MergeRequestAction
    changes: Changes | None = None


class GitLab(Forge):
    event_headers = ("X-Gitlab-Event",)
    delivery_headers = ("Idempotency-Key", "webhook-id")
    signature_help = "X-Gitlab-Token must be this source's secret, or webhook-signature be signed with it."

    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool:
        return is_same(headers.get("X-Gitlab-Token", ""), secret) or is_standard_webhook(headers, body, secret)

    def to_event(self, name: str, payload: Payload) -> ForgeEvent:
        match payload.get("object_kind"), payload.get("object_attributes"):
            case "note", {"noteable_type": str(kind)} if kind not in ("MergeRequest", "Issue"):
                return unused(name, kind)
            case "note", _:
                return _note(NotePayload.read(payload))
            case "merge_request", _:
                return _merge_request(name, MergeRequestPayload.read(payload))
        return unused(name)

    def authorization(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    def comment_call(self, repository: Repository, thread: ThreadUrl, text: str) -> ApiCall:
        kind = "merge_requests" if thread.is_pull_request else "issues"
        return ApiCall(f"{_project_url(repository)}/{kind}/{thread.number}/notes", {"body": text})

    def status_call(self, repository: Repository, commit: str, status: Payload) -> ApiCall:
        state = "failed" if status["state"] == "failure" else status["state"]
        return ApiCall(f"{_project_url(repository)}/statuses/{commit}", status | {"state": state})

    def says_unchanged(self, refusal: bytes) -> bool:
        return b"Cannot transition status" in refusal  # its answer to `pending` on a status that is pending


def _project_url(repository: Repository) -> str:
    return f"{repository.forge_url}/api/v4/projects/{quote(repository.name, safe='')}"


def _note(sent: NotePayload) -> ForgeEvent:
    note = sent.object_attributes
    if note.system:
        return Ignored("GitLab wrote this note itself.")
    is_new = note.action == "create" if note.action else note.updated_at == note.created_at  # no action before 16.11
    if not is_new:
        return EDIT
    thread = (
        sent.merge_request.as_thread(note.url, sent.project)
        if sent.merge_request
        else Thread(note.url, sent.project.id)
    )
    return Remark(f"comment:{note.id}", thread, sent.user.as_sender(), note.created_at, note.note)


def _merge_request(name: str, sent: MergeRequestPayload) -> ForgeEvent:
    request = sent.object_attributes
    thread, sender = request.as_thread(request.url, sent.project), sent.user.as_sender()
    at = request.actioned_at or request.updated_at
    if thread.head and (request.action in ("open", "reopen") or (request.action == "update" and request.oldrev)):
        return Push(thread, sender, at, NO_COMMIT if request.action == "open" else request.oldrev or "")
    if outcome := _outcome(sent):
        # A review has no id here. `updated_at` is from before it, so without `actioned_at` it has no time either.
        fingerprint = sha256(repr((sender.id, at.timestamp(), outcome, thread.head)).encode()).hexdigest()
        return Remark(f"review:{fingerprint}", thread, sender, request.actioned_at, "", outcome, thread.head)
    return Retitle(thread, sender) if request.action in ("open", "update") else unused(name, request.action)


def _outcome(sent: MergeRequestPayload) -> Outcome | None:
    if sent.object_attributes.action in ("approval", "approved"):  # the last approval needed is sent as `approved`
        return "approved"
    reviewers = sent.changes.reviewers if sent.changes else None
    return "changes_requested" if reviewers and reviewers.turned_to("requested_changes", sent.user) else None
