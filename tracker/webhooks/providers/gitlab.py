from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import quote

from reviews import limits
from reviews.forges.events import (
    CheckReport,
    ForgeEvent,
    IssueState,
    Pipeline,
    PullRequestState,
    Push,
    Remark,
    Reviews,
    Unreadable,
)
from reviews.forges.urls import ThreadUrl
from reviews.policy.accounts import Account
from tracker.webhooks.providers.base import (
    MAX_CHECKS,
    MAX_COMMENTS,
    ApiCall,
    Forge,
    Headers,
    Payload,
    Reader,
    Repository,
    unused,
)
from tracker.webhooks.providers.diffs import account_of
from tracker.webhooks.providers.gitlab_answers import (
    Approvals,
    Diff,
    DiffRefs,
    MergeRequestAnswer,
    PipelinePayload,
    TrialMerge,
)
from tracker.webhooks.providers.gitlab_checks import Job, JobPayload, reports_of
from tracker.webhooks.providers.gitlab_events import (
    ListedMergeRequest,
    ListedNote,
    MergeRequestPayload,
    NotePayload,
    merge_request_event,
    note_event,
)
from tracker.webhooks.providers.gitlab_issues import IssueAnswer, IssuePayload
from tracker.webhooks.providers.shapes import Identified
from tracker.webhooks.providers.signatures import is_same, is_standard_webhook

if TYPE_CHECKING:
    from reviews.models.changes import Finding
    from reviews.models.forges import ForgeThread


class GitLab(Forge):
    has_pipelines = True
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
                return note_event(NotePayload.read(payload))
            case "merge_request", _:
                return merge_request_event(name, MergeRequestPayload.read(payload))
            case "work_item", {"type": "Epic"}:  # a group's, with no project to close it in
                return unused(name, "Epic")
            case "issue" | "work_item", _:
                return IssuePayload.read(payload).as_event()
            case "build", _:
                return JobPayload.read(payload).as_event()
            case "pipeline", _:
                return PipelinePayload.read(payload).as_event()
        return unused(name)

    def authorization(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    def comment_call(self, repository: Repository, thread: ThreadUrl, text: str) -> ApiCall:
        kind = "merge_requests" if thread.is_pull_request else "issues"
        return ApiCall(f"{self.project_url(repository)}/{kind}/{thread.number}/notes", {"body": text})

    def status_call(self, repository: Repository, commit: str, status: Payload) -> ApiCall:
        state = "failed" if status["state"] == "failure" else status["state"]
        return ApiCall(f"{self.project_url(repository)}/statuses/{commit}", status | {"state": state})

    def status_calls(
        self, repository: Repository, thread: "ForgeThread", commit: str, status: Payload
    ) -> list[ApiCall]:
        pipelines = [Pipeline(**each) for each in reversed(thread.pipelines)]
        places: list[tuple[str, str, Payload]] = [
            (each.repository, each.commit, {"pipeline_id": each.id}) for each in pipelines
        ]
        # With no pipeline yet, GitLab makes one, which it can do only in the project that has the branch.
        on_branch = (
            thread.source_repository or repository.name,
            commit,
            {"ref": thread.branch} if thread.branch else {},
        )
        return [
            self.status_call(Repository(repository.forge_url, project), sha, status | place)
            for project, sha, place in places or [on_branch]
        ]

    def pull_request_url(self, repository: Repository, thread: ThreadUrl) -> str:
        return f"{self.project_url(repository)}/merge_requests/{thread.number}"

    def pull_request_state(self, answer: object) -> PullRequestState:
        return MergeRequestAnswer.read(answer).as_state()

    def reviews_url(self, pull_request_url: str, page: int) -> str:
        return f"{pull_request_url}/approvals"

    def reviews(self, pages: Sequence[object]) -> Reviews:
        return Reviews(approver_ids=frozenset(each.user.id for each in Approvals.read(pages[0]).approved_by))

    def issue_state(self, answer: object) -> IssueState:
        return IssueAnswer.read(answer).as_state()

    def closing_call(self, issue_url: str) -> ApiCall:
        return ApiCall(issue_url, {"state_event": "close"}, "PUT")

    def repository_url(self, forge_url: str, repository_id: str) -> str:
        return self.project_url(Repository(forge_url, repository_id))

    def repository_name(self, answer: object) -> str:
        return Identified.read(answer).id

    def says_unchanged(self, refusal: bytes) -> bool:
        return b"Cannot transition status" in refusal  # its answer to `pending` on a status that is pending

    def project_url(self, repository: Repository) -> str:
        return f"{repository.forge_url}/api/v4/projects/{quote(repository.name, safe='')}"

    def page_query(self, page: int) -> str:
        return f"per_page=100&page={page}"

    async def checks(self, api: Reader, repository: Repository, pull: PullRequestState) -> list[CheckReport]:
        """A fork's pipeline runs on its owner's terms, so it is not read."""
        run, url = pull.pipeline, self.project_url(repository)
        if run is None or run.repository != pull.repository_id:
            return []
        commit = f"{url}/repository/commits/{run.commit}"
        if run.commit != pull.head and pull.head not in TrialMerge.read(await api.get(commit)).parent_ids:
            return []
        parts = [f"{url}/pipelines/{run.id}/jobs", f"{url}/pipelines/{run.id}/bridges"]
        jobs = [Job.read(row) for part in parts for row in await api.listing(part, MAX_CHECKS)]
        statuses = map(Job.read, await api.listing(f"{commit}/statuses?pipeline_id={run.id}", MAX_CHECKS))
        names = {job.name for job in jobs}
        posted = [each.model_copy(update={"stage": "external"}) for each in statuses if each.name not in names]
        return reports_of(run.id, "", [*jobs, *posted], "", None)

    async def comments(self, api: Reader, pull_request_url: str, since: datetime) -> list[Remark]:
        rows = await api.listing(f"{pull_request_url}/notes?sort=desc&order_by=created_at", MAX_COMMENTS)
        return [note.as_remark() for note in map(ListedNote.read, rows) if not note.system]

    async def change(self, api: Reader, pull_request_url: str, pull: PullRequestState) -> Account:
        rows = await api.listing(f"{pull_request_url}/diffs", limits.PATHS)
        after = MergeRequestAnswer.read(await api.get(pull_request_url))
        if not after.changes_count or (after.diff_refs and after.diff_refs.head_sha != pull.head):
            raise Unreadable("GitLab is still working out its diff.")
        is_whole = after.changes_count.isdecimal() and len(rows) >= int(after.changes_count)
        return account_of(pull, [Diff.read(row).as_listed() for row in rows], is_whole=is_whole)

    async def line_comment_call(self, api: Reader, pull_request_url: str, finding: "Finding", text: str) -> ApiCall:
        refs = MergeRequestAnswer.read(await api.get(pull_request_url)).diff_refs or DiffRefs()
        place = {"position_type": "text", "old_path": finding.path, "new_path": finding.path}
        position = refs.model_dump() | place | {"old_line" if finding.on_old_side else "new_line": finding.line}
        return ApiCall(f"{pull_request_url}/discussions", {"body": text, "position": position})

    def merge_call(self, pull_request_url: str, commit: str, method: str) -> ApiCall:
        """Whether it rebases is a setting of the project."""
        squash = {"squash": True} if method == "squash" else {}
        return ApiCall(f"{pull_request_url}/merge", {"sha": commit, **squash}, "PUT")

    def opening_call(self, repository: Repository, *, branch: str, base: str, title: str, body: str) -> ApiCall:
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return ApiCall(f"{self.project_url(repository)}/merge_requests", fields)

    def open_pull_requests_url(self, repository: Repository) -> str:
        return f"{self.project_url(repository)}/merge_requests?state=opened&order_by=updated_at"

    def as_opening(self, answer: object) -> Push:
        return ListedMergeRequest.read(answer).as_opening()
