from urllib.parse import urlsplit

from reviews.forges.events import ForgeEvent, Ping, Remark
from reviews.verdicts import Outcome
from tracker.webhooks.providers.base import EDIT, Headers, Payload, unused
from tracker.webhooks.providers.hub import Hub, PullRequestPayload, User
from tracker.webhooks.providers.shapes import Commit, Name, Shape, Text, Time
from tracker.webhooks.providers.signatures import is_hex_hmac

_OUTCOMES: dict[str, Outcome] = {"approved": "approved", "changes_requested": "changes_requested"}


class Review(Shape):
    id: Name
    user: User
    state: Name
    body: Text = ""
    submitted_at: Time
    commit_id: Commit | None = None


class ReviewPayload(PullRequestPayload):
    review: Review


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
            case "pull_request":
                return self.pull_request_event(payload)
            case "pull_request_review":
                return _review(ReviewPayload.read(payload)) if payload.get("action") == "submitted" else EDIT
        return unused(name)

    def api_root(self, forge_url: str) -> str:
        host = urlsplit(forge_url).hostname or ""
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_hosted else f"{forge_url}/api/v3"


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
    )
