"""The events and API calls that Gitea shares with GitHub."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import quote

from reviews.forges.events import (
    NO_COMMIT,
    Checked,
    CheckReport,
    Closure,
    ForgeEvent,
    IssueState,
    PullRequestState,
    Push,
    Remark,
    Retitle,
    State,
)
from reviews.forges.urls import ThreadUrl
from tracker.webhooks.providers.base import (
    EDIT,
    MAX_CHECKS,
    MAX_COMMENTS,
    ApiCall,
    Forge,
    Payload,
    Reader,
    Repository,
    unused,
)
from tracker.webhooks.providers.hub_checks import Status, oldest_first
from tracker.webhooks.providers.hub_issues import ISSUE_ACTIONS, FullIssue, IssuePayload
from tracker.webhooks.providers.hub_reviews import verdicts_in
from tracker.webhooks.providers.hub_shapes import (
    CommentPayload,
    Comments,
    ListedPullRequest,
    PullRequestAnswer,
    PullRequestPayload,
    Repo,
    StatusPayload,
)


class Hub(Forge):
    @abstractmethod
    def api_root(self, forge_url: str) -> str: ...

    def comment_event(self, payload: Payload) -> ForgeEvent:
        if payload.get("action") != "created":
            return EDIT
        sent = CommentPayload.read(payload)
        issue, comment = sent.issue, sent.comment
        thread = replace(sent.repository.thread(issue.html_url), title=issue.title, is_open=issue.state == "open")
        return comment.as_remark(thread)

    def pull_request_event(self, payload: Payload) -> ForgeEvent:
        action = payload.get("action")
        if action not in ("opened", "reopened", "synchronize", "synchronized", "edited", "closed"):
            return unused("pull_request", action)
        sent = PullRequestPayload.read(payload)
        if action == "edited":
            is_retarget = bool(sent.changes and (sent.changes.base or sent.changes.ref))
            return Retitle(sent.thread, sent.sender.as_sender(), is_retarget)
        if action == "closed":
            return Closure(sent.thread, sent.sender.as_sender())
        before = NO_COMMIT if action == "opened" else sent.before or ""
        return Push(sent.thread, sent.sender.as_sender(), sent.pull_request.updated_at, before, action == "reopened")

    def issue_event(self, payload: Payload) -> ForgeEvent:
        action = payload.get("action")
        return IssuePayload.read(payload).as_event() if action in ISSUE_ACTIONS else unused("issues", action)

    def status_event(self, payload: Payload) -> Checked:
        sent = StatusPayload.read(payload)
        return Checked(sent.sha, (sent.as_report(),), sent.repository.full_name, sent.repository.id or "")

    def authorization(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def comment_call(self, repository: Repository, thread: ThreadUrl, text: str) -> ApiCall:
        return ApiCall(f"{self.project_url(repository)}/issues/{thread.number}/comments", {"body": text})

    def status_call(self, repository: Repository, commit: str, status: Payload) -> ApiCall:
        return ApiCall(f"{self.project_url(repository)}/statuses/{commit}", status)

    def pull_request_url(self, repository: Repository, thread: ThreadUrl) -> str:
        return f"{self.project_url(repository)}/pulls/{thread.number}"

    def pull_request_state(self, answer: object) -> PullRequestState:
        pull = PullRequestAnswer.read(answer)
        repository_id = (pull.base.repo and pull.base.repo.id) or ""
        state: State = "merged" if pull.merged else pull.state
        return PullRequestState(
            pull.head.sha,
            pull.base.ref,
            state,
            repository_id,
            pull.updated_at,
            merged_at=pull.merged_at,
            base=(pull.merge_base or pull.base.sha)[:64],
            default_branch=pull.base.repo.default_branch if pull.base.repo else "",
            conflict=self.conflict(pull),
        )

    @abstractmethod
    def conflict(self, pull: PullRequestAnswer) -> Literal["no", "maybe", "yes"]: ...

    async def checks(self, api: Reader, repository: Repository, pull: PullRequestState) -> list[CheckReport]:
        rows = await api.listing_if_offered(f"{self.project_url(repository)}/commits/{pull.head}/statuses", MAX_CHECKS)
        return oldest_first([Status.read(row) for row in rows])

    async def comments(self, api: Reader, pull_request_url: str, since: datetime) -> list[Remark]:
        repository, _, number = pull_request_url.rsplit("/", 2)
        url = f"{repository}/issues/{number}/comments?since={since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        rows = await api.listing(url, MAX_COMMENTS) if self.page_size else await api.get(url)  # Gitea gives all at once
        return [each.as_remark("") for each in Comments.read({"rows": rows or []}).rows]

    def verdicts(self, pages: Sequence[object]) -> list[Remark]:
        return verdicts_in(pages)

    def opening_call(self, repository: Repository, *, branch: str, base: str, title: str, body: str) -> ApiCall:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return ApiCall(f"{self.project_url(repository)}/pulls", fields)

    def as_opening(self, answer: object) -> Push:
        listed = ListedPullRequest.read(answer)
        sent = PullRequestPayload.read({"repository": listed.base.repo, "pull_request": answer, "sender": listed.user})
        return Push(sent.thread, sent.sender.as_sender(), sent.pull_request.updated_at, NO_COMMIT)

    def issue_state(self, answer: object) -> IssueState:
        return FullIssue.read(answer).as_state()

    def closing_call(self, issue_url: str) -> ApiCall:
        return ApiCall(issue_url, {"state": "closed"}, "PATCH")

    def repository_url(self, forge_url: str, repository_id: str) -> str:
        return f"{self.api_root(forge_url)}/repositories/{quote(repository_id, safe='')}"

    def repository_name(self, answer: object) -> str:
        return Repo.read(answer).full_name

    def project_url(self, repository: Repository) -> str:
        owner, _, name = repository.name.partition("/")
        return f"{self.api_root(repository.forge_url)}/repos/{quote(owner, safe='')}/{quote(name, safe='')}"
