"""Gitea, and Forgejo, which sends the same payloads under either name."""

from hashlib import sha256

from reviews.forges.events import ForgeEvent, Remark
from reviews.verdicts import Outcome
from tracker.webhooks.providers.base import FORM_PREFIX, Headers, Payload, first_header, form_payload, unused
from tracker.webhooks.providers.hub import Hub, PullRequestPayload
from tracker.webhooks.providers.shapes import Name, Shape, Text
from tracker.webhooks.providers.signatures import is_hex_hmac

MAX_FORM_BYTES = 2**20  # a form is decoded before it is known to be authentic, so a stranger must not make that slow

_OUTCOMES: dict[str, Outcome] = {
    "pull_request_review_approved": "approved",
    "pull_request_review_rejected": "changes_requested",
}


class Review(Shape):
    type: Name
    content: Text = ""


class ReviewPayload(PullRequestPayload):
    review: Review


class Gitea(Hub):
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
            case "pull_request":
                return self.pull_request_event(payload)
        return unused(name)

    def api_root(self, forge_url: str) -> str:
        return f"{forge_url}/api/v1"


def _review(sent: ReviewPayload) -> Remark:
    """Gitea sends no id, time or commit for a review. It does touch the pull request, whose time and head stand in."""
    review, sender, at = sent.review, sent.sender.as_sender(), sent.pull_request.updated_at
    fingerprint = sha256(repr((sender.id, at.timestamp(), review.type, review.content)).encode()).hexdigest()
    outcome = _OUTCOMES.get(review.type)
    return Remark(f"review:{fingerprint}", sent.thread, sender, at, review.content, outcome, sent.thread.head)
