"""The payload shapes and API calls that Gitea shares with GitHub."""

from abc import abstractmethod
from urllib.parse import quote

from reviews.forges.events import NO_COMMIT, ForgeEvent, Push, Remark, Retitle, Sender, Thread
from reviews.forges.urls import ThreadUrl
from tracker.webhooks.providers.base import EDIT, ApiCall, Forge, Payload, Repository, unused
from tracker.webhooks.providers.shapes import Commit, Name, Shape, Text, Time, Url


class User(Shape):
    id: int
    type: Text = ""

    def as_sender(self, *, through_app: bool = False) -> Sender:
        # Gitea has no such type, but numbers its own accounts (Actions, Ghost) below zero.
        return Sender(str(self.id)[:200], is_bot=self.type == "Bot" or self.id < 0 or through_app)


class Repo(Shape):
    full_name: Name


class Branch(Shape):
    ref: Text
    sha: Commit
    repo: Repo | None = None


class Issue(Shape):
    html_url: Url
    title: Text = ""
    state: Text = "open"


class PullRequest(Issue):
    head: Branch
    updated_at: Time


class Comment(Shape):
    id: Name
    user: User
    body: Text = ""
    created_at: Time
    performed_via_github_app: object = None


class CommentPayload(Shape):
    repository: Repo
    issue: Issue
    comment: Comment


class PullRequestPayload(Shape):
    repository: Repo
    pull_request: PullRequest
    sender: User
    before: Commit | None = None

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
            from_own_branch=pull.head.repo == self.repository,
        )


class Hub(Forge):
    @abstractmethod
    def api_root(self, forge_url: str) -> str: ...

    def comment_event(self, payload: Payload) -> ForgeEvent:
        if payload.get("action") != "created":
            return EDIT
        sent = CommentPayload.read(payload)
        issue, comment = sent.issue, sent.comment
        thread = Thread(issue.html_url, sent.repository.full_name, issue.title, is_open=issue.state == "open")
        sender = comment.user.as_sender(through_app=comment.performed_via_github_app is not None)
        return Remark(f"comment:{comment.id}", thread, sender, comment.created_at, comment.body)

    def pull_request_event(self, payload: Payload) -> ForgeEvent:
        action = payload.get("action")
        if action not in ("opened", "reopened", "synchronize", "synchronized", "edited"):
            return unused("pull_request", action)
        sent = PullRequestPayload.read(payload)
        if action == "edited":
            return Retitle(sent.thread, sent.sender.as_sender())
        before = NO_COMMIT if action == "opened" else sent.before or ""
        return Push(sent.thread, sent.sender.as_sender(), sent.pull_request.updated_at, before)

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def comment_call(self, repository: Repository, thread: ThreadUrl, text: str) -> ApiCall:
        return ApiCall(f"{self._url(repository)}/issues/{thread.number}/comments", {"body": text})

    def status_call(self, repository: Repository, commit: str, status: Payload) -> ApiCall:
        return ApiCall(f"{self._url(repository)}/statuses/{commit}", status)

    def _url(self, repository: Repository) -> str:
        owner, _, name = repository.name.partition("/")
        return f"{self.api_root(repository.forge_url)}/repos/{quote(owner, safe='')}/{quote(name, safe='')}"
