import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from reviews.forges.events import (
    Checked,
    CheckReport,
    Dequeued,
    Dismissal,
    Dismissed,
    Enqueued,
    ForgeEvent,
    LineComment,
    LineRemark,
    Ping,
    PullRequestState,
    Remark,
    Reviews,
    Sender,
    Unreadable,
)
from reviews.forges.urls import parse_thread_url
from reviews.grammar.verdicts import Outcome
from reviews.policy.accounts import Account
from tracker.webhooks.providers.base import (
    EDIT,
    MAX_CHECKS,
    MAX_LINE_COMMENTS,
    ApiCall,
    Headers,
    Payload,
    Reader,
    Repository,
    unused,
)
from tracker.webhooks.providers.diffs import account_of
from tracker.webhooks.providers.hub import Hub
from tracker.webhooks.providers.hub_checks import CheckRun, oldest_first
from tracker.webhooks.providers.hub_reviews import by_reviewer
from tracker.webhooks.providers.hub_shapes import File, PullRequestAnswer, PullRequestPayload, Repo, User
from tracker.webhooks.providers.shapes import Commit, Line, Name, Output, Shape, Text, Time
from tracker.webhooks.providers.signatures import is_hex_hmac

if TYPE_CHECKING:
    from reviews.models.changes import Finding

PAGE_SIZE = 100
MAX_FILES = 3_000  # GitHub lists no more

_OUTCOMES: dict[str, Outcome] = {"approved": "approved", "changes_requested": "changes_requested"}
# Only the name of a merge queue's branch says which pull request it adds, and to which commit.
_QUEUE_BRANCH = re.compile(r"/pr-(?P<number>[0-9]{1,15})-(?P<base>[0-9a-f]{7,64})$")


class Review(Shape):
    id: Name
    user: User
    state: Name
    body: Text = ""
    submitted_at: Time
    commit_id: Commit | None = None


class ReviewPayload(PullRequestPayload):
    review: Review


class ReviewComment(Shape):
    id: Name
    user: User | None = None
    body: Output = ""
    path: Output
    line: Line | None = None
    original_line: Line | None = None
    side: Text = ""
    commit_id: Commit | None = None
    original_commit_id: Commit | None = None
    in_reply_to_id: Name | None = None

    def as_comment(self) -> LineComment:
        """As it was written. `line` and `commit_id` follow it through later pushes."""
        return LineComment(
            self.id,
            self.user.as_sender() if self.user else Sender(""),
            self.body,
            self.path,
            self.original_line or self.line or None,
            self.original_commit_id or self.commit_id or "",
            on_old_side=self.side == "LEFT",
            conversation=self.in_reply_to_id or "",
        )


class ReviewCommentPayload(PullRequestPayload):
    comment: ReviewComment


class CheckRunPayload(Shape):
    repository: Repo
    check_run: CheckRun


class Group(Shape):
    head_sha: Commit
    head_ref: Text
    base_sha: Commit | None = None


class AddressedRepo(Repo):
    html_url: Text


class GroupPayload(Shape):
    repository: AddressedRepo
    merge_group: Group
    sender: User | None = None
    reason: Text = ""


class GitHub(Hub):
    event_headers = ("X-GitHub-Event",)
    delivery_headers = ("X-GitHub-Delivery",)
    signature_help = "X-Hub-Signature-256 must be signed with this source's secret."

    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool:
        return is_hex_hmac(headers.get("X-Hub-Signature-256", ""), body, secret, prefix="sha256=")

    def to_event(self, name: str, payload: Payload) -> ForgeEvent:
        match name:
            case "ping":
                return Ping()
            case "issue_comment":
                return self.comment_event(payload)
            case "issues":
                return self.issue_event(payload)
            case "pull_request":
                return self.pull_request_event(payload)
            case "pull_request_review" if payload.get("action") == "dismissed":
                return _dismissal(ReviewPayload.read(payload))
            case "pull_request_review":
                return _review(ReviewPayload.read(payload)) if payload.get("action") == "submitted" else EDIT
            case "pull_request_review_comment" if payload.get("action") == "created":
                sent = ReviewCommentPayload.read(payload)
                return LineRemark(sent.thread, sent.comment.as_comment())
            case "status":
                return self.status_event(payload)
            case "check_run":
                return _check_run(CheckRunPayload.read(payload))
            case "merge_group" if payload.get("action") in ("checks_requested", "destroyed"):
                return _merge_group(GroupPayload.read(payload), is_new=payload["action"] == "checks_requested")
        return unused(name)

    def api_root(self, forge_url: str) -> str:
        host = urlsplit(forge_url).hostname or ""
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_hosted else f"{forge_url}/api/v3"

    def reviews_url(self, pull_request_url: str, page: int) -> str:
        return f"{pull_request_url}/reviews?per_page={PAGE_SIZE}&page={page}"

    def is_last_page(self, answer: object) -> bool:
        return not isinstance(answer, list) or len(answer) < PAGE_SIZE

    def reviews(self, pages: Sequence[object]) -> Reviews:
        ended = by_reviewer(pages, ("CHANGES_REQUESTED", "DISMISSED")).items()
        return Reviews(
            tuple(Dismissed(f"review:{each.id}", who, each.submitted_at) for who, own in ended for each in own)
        )

    def page_query(self, page: int) -> str:
        return f"per_page={PAGE_SIZE}&page={page}"

    def conflict(self, pull: PullRequestAnswer) -> Literal["no", "maybe", "yes"]:
        """It says `behind` only where branch protection wants the branch up to date."""
        return "yes" if pull.mergeable is False or pull.mergeable_state in ("dirty", "behind") else "no"

    async def checks(self, api: Reader, repository: Repository, pull: PullRequestState) -> list[CheckReport]:
        url = f"{self.project_url(repository)}/commits/{pull.head}/check-runs"
        runs = [CheckRun.read(row) for row in await api.listing_if_offered(url, MAX_CHECKS, "check_runs")]
        return [*await super().checks(api, repository, pull), *oldest_first(runs)]

    async def change(self, api: Reader, pull_request_url: str, pull: PullRequestState) -> Account:
        """From the list of files, since GitHub refuses the whole diff of a large change."""
        files = [File.read(row).as_listed() for row in await api.listing(f"{pull_request_url}/files", MAX_FILES)]
        return account_of(pull, files, is_whole=len(files) < MAX_FILES)

    async def line_comments(self, api: Reader, pull_request_url: str) -> list[LineComment]:
        rows = await api.listing(f"{pull_request_url}/comments?sort=created&direction=asc", MAX_LINE_COMMENTS)
        return [ReviewComment.read(row).as_comment() for row in rows]

    async def line_comment_call(self, api: Reader, pull_request_url: str, finding: "Finding", text: str) -> ApiCall:
        place = {"path": finding.path, "line": finding.line, "side": "LEFT" if finding.on_old_side else "RIGHT"}
        return ApiCall(f"{pull_request_url}/comments", {"body": text, "commit_id": finding.revision} | place)

    def merge_call(self, pull_request_url: str, commit: str, method: str) -> ApiCall:
        return ApiCall(f"{pull_request_url}/merge", {"sha": commit, "merge_method": method}, "PUT")

    def open_pull_requests_url(self, repository: Repository) -> str:
        return f"{self.project_url(repository)}/pulls?state=open&sort=updated&direction=desc"


def _check_run(sent: CheckRunPayload) -> Checked:
    run = sent.check_run
    if run.head_sha is None:
        raise Unreadable("check_run.head_sha: Field required")
    return Checked(run.head_sha, (run.as_report(),), sent.repository.full_name, sent.repository.id or "")


def _dismissal(sent: ReviewPayload) -> Dismissal:
    review = sent.review
    return Dismissal(sent.thread, Dismissed(f"review:{review.id}", review.user.as_sender().id, review.submitted_at))


def _review(sent: ReviewPayload) -> Remark:
    review = sent.review
    return Remark(
        f"review:{review.id}",
        sent.thread,
        review.user.as_sender(),
        review.submitted_at,
        review.body,
        outcome=_OUTCOMES.get(review.state.lower()),
        commit=review.commit_id or sent.thread.head,
        has_line_comments=True,
    )


def _merge_group(sent: GroupPayload, *, is_new: bool) -> Enqueued | Dequeued:
    group, sender = sent.merge_group, sent.sender.as_sender() if sent.sender else Sender("")
    branch = _QUEUE_BRANCH.search(group.head_ref)
    if branch is None:
        raise Unreadable("merge_group.head_ref: It names no pull request.")
    try:
        thread = sent.repository.thread(parse_thread_url(f"{sent.repository.html_url}/pull/{branch['number']}"))
    except ValueError:
        raise Unreadable("repository.html_url: It is not the address of a repository.") from None
    if is_new:
        return Enqueued(thread, sender, group.head_sha, group.base_sha or branch["base"])
    return Dequeued(thread, sender, group.head_sha, is_merged=sent.reason == "merged")
