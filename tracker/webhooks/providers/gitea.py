"""Gitea, and Forgejo, which sends the same payloads under either name."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

from reviews import limits
from reviews.forges.events import (
    Dismissed,
    ForgeEvent,
    Labelling,
    LineComment,
    PullRequestState,
    Remark,
    Reviews,
    Sender,
    Unreadable,
)
from reviews.grammar.verdicts import Outcome
from reviews.marks import REPLY_MARK
from reviews.policy.accounts import Account
from tracker.webhooks.providers.base import (
    FORM_PREFIX,
    MAX_COMMENTS,
    MAX_LINE_COMMENTS,
    ApiCall,
    Headers,
    Payload,
    Reader,
    Repository,
    first_header,
    form_payload,
    unused,
)
from tracker.webhooks.providers.diffs import account_of
from tracker.webhooks.providers.hub import Hub
from tracker.webhooks.providers.hub_issues import TimelineEntry
from tracker.webhooks.providers.hub_reviews import by_reviewer
from tracker.webhooks.providers.hub_shapes import File, PullRequestAnswer, PullRequestPayload, User
from tracker.webhooks.providers.shapes import Line, Name, Output, Shape, Text
from tracker.webhooks.providers.signatures import is_hex_hmac

if TYPE_CHECKING:
    from reviews.models.changes import Finding

MAX_FORM_BYTES = 2**20  # a form is decoded before it is known to be authentic, so a stranger must not make that slow
MAX_FILES = 3_000
MAX_REVIEWS_READ = 10  # for their line comments, which take a call for each

_OUTCOMES: dict[str, Outcome] = {
    "pull_request_review_approved": "approved",
    "pull_request_review_rejected": "changes_requested",
}


class Review(Shape):
    type: Name
    content: Text = ""


class ReviewPayload(PullRequestPayload):
    review: Review


class CommentedReview(Shape):
    id: int
    user: User | None = None
    state: Text = ""
    body: Output = ""
    commit_id: Text = ""
    comments_count: int = 0


class ReviewComment(Shape):
    id: int
    body: Output = ""
    path: Output
    position: Line = 0
    original_position: Line = 0


class ReviewComments(Shape):
    rows: list[ReviewComment]


class Gitea(Hub):
    page_size = None  # the server may have a lower limit than was asked for
    event_headers = ("X-Gitea-Event", "X-Forgejo-Event")
    delivery_headers = ("X-Gitea-Delivery", "X-Forgejo-Delivery")
    signature_help = "X-Gitea-Signature must be signed with this source's secret. Send a body over 1 MiB as JSON."

    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool:
        signature = first_header(headers, ("X-Gitea-Signature", "X-Forgejo-Signature"))
        if is_hex_hmac(signature, body, secret):
            return True
        is_form = body.startswith(FORM_PREFIX) and len(body) <= MAX_FORM_BYTES
        return is_form and is_hex_hmac(signature, form_payload(body), secret)  # Gitea signs a form's value

    def to_event(self, name: str, payload: Payload) -> ForgeEvent:
        if payload.get("action") == "reviewed":
            return _review(ReviewPayload.read(payload))
        match name:
            case "issue_comment":
                return self.comment_event(payload)
            case "issues":
                return self.issue_event(payload)
            case "pull_request":
                return self.pull_request_event(payload)
            case "status":
                return self.status_event(payload)
        return unused(name)

    def api_root(self, forge_url: str) -> str:
        return f"{forge_url}/api/v1"

    def reviews_url(self, pull_request_url: str, page: int) -> str:
        return f"{pull_request_url}/reviews?limit=50&page={page}"

    def is_last_page(self, answer: object) -> bool:
        """A short page need not be the last: the server may have a lower limit, and leaves drafts out."""
        return not (isinstance(answer, list) and answer)

    def reviews(self, pages: Sequence[object]) -> Reviews:
        """Gitea marks a review dismissed when its writer gives another, so only each reviewer's last one tells."""
        gone = []
        for reviewer_id, (*_, last) in by_reviewer(pages, ("APPROVED", "REQUEST_CHANGES")).items():
            if last.state.upper() == "REQUEST_CHANGES":
                gone.append(Dismissed(f"objection:{last.id}", reviewer_id, last.submitted_at))
            elif last.dismissed:  # which is its last update; a review begun as a draft is dated by that beginning
                gone.append(Dismissed(f"dismissal:{last.id}", reviewer_id, last.updated_at or last.submitted_at))
        return Reviews(tuple(gone))

    def page_query(self, page: int) -> str:
        return f"limit=50&page={page}"

    def conflict(self, pull: PullRequestAnswer) -> Literal["no", "maybe", "yes"]:
        return "maybe" if pull.mergeable is False and not pull.draft else "no"

    async def change(self, api: Reader, pull_request_url: str, pull: PullRequestState) -> Account:
        files = [File.read(row) for row in await api.listing(f"{pull_request_url}/files", MAX_FILES)]
        # Just after a push, Gitea names the new head but still compares the old one.
        if any("?ref=" in file.contents_url and not file.contents_url.endswith(pull.head) for file in files):
            raise Unreadable("Its list of files is of another commit.")
        raw = await api.text(f"{pull_request_url}.diff", limits.DIFF_LENGTH)
        diff = raw.decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}")
        listed = [file.as_listed(has_patch=False) for file in files]
        account = account_of(pull, listed, is_whole=len(files) < MAX_FILES, diff=diff)
        return replace(account, is_cut=account.is_cut or len(raw) >= limits.DIFF_LENGTH)

    async def line_comments(self, api: Reader, pull_request_url: str) -> list[LineComment]:
        reviews = map(CommentedReview.read, await api.listing(f"{pull_request_url}/reviews", MAX_LINE_COMMENTS))
        sent = [each for each in reviews if each.comments_count and each.state != "PENDING"]
        found = []
        for review in [each for each in sent if not each.body.startswith(REPLY_MARK)][-MAX_REVIEWS_READ:]:
            rows = await api.get(f"{pull_request_url}/reviews/{review.id}/comments")
            sender = review.user.as_sender() if review.user else Sender("")
            for each in sorted(ReviewComments.read({"rows": rows}).rows, key=lambda each: each.id):
                # A comment's own commit is the one that last touched its line.
                place = (each.path, each.position or each.original_position or None, review.commit_id[:64])
                found.append(LineComment(str(each.id), sender, each.body, *place, on_old_side=not each.position))
        return found

    async def line_comment_call(self, api: Reader, pull_request_url: str, finding: "Finding", text: str) -> ApiCall:
        side = "old_position" if finding.on_old_side else "new_position"
        comments = [{"path": finding.path, "body": text, side: finding.line}]
        review = {"event": "COMMENT", "body": REPLY_MARK, "commit_id": finding.revision, "comments": comments}
        return ApiCall(f"{pull_request_url}/reviews", review)

    def merge_call(self, pull_request_url: str, commit: str, method: str) -> ApiCall:
        return ApiCall(f"{pull_request_url}/merge", {"Do": method, "head_commit_id": commit})

    def open_pull_requests_url(self, repository: Repository) -> str:
        return f"{self.project_url(repository)}/pulls?state=open&sort=recentupdate"

    async def labellings(self, api: Reader, issue_url: str, since: datetime) -> list[Labelling]:
        rows = await api.listing(f"{issue_url}/timeline?since={since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", MAX_COMMENTS)
        return [found for row in rows if (found := TimelineEntry.read(row).as_labelling())]


def _review(sent: ReviewPayload) -> Remark:
    """Gitea sends no id, time or commit for a review. It does touch the pull request, whose time and head stand in."""
    review, sender, at = sent.review, sent.sender.as_sender(), sent.pull_request.updated_at
    fingerprint = sha256(repr((sender.id, at.timestamp(), review.type, review.content)).encode()).hexdigest()
    id, outcome = f"review:{fingerprint}", _OUTCOMES.get(review.type)
    return Remark(id, sent.thread, sender, at, review.content, outcome, sent.thread.head, has_line_comments=True)
