"""Standard Webhooks: the way in for chat, mail and CI."""

from reviews.forges.events import ForgeEvent, Ping, Remark, Sender
from tracker.webhooks.providers.base import Headers, Payload, Provider, unused
from tracker.webhooks.providers.shapes import Name, Shape, Text, Time
from tracker.webhooks.providers.signatures import is_standard_webhook


class Typed(Shape):
    type: Name


class Comment(Shape):
    id: Name
    issue: Name
    sender: Name
    body: Text
    revision: Name | None = None


class CommentPayload(Shape):
    timestamp: Time
    data: Comment


class Standard(Provider):
    delivery_headers = ("webhook-id",)
    signature_help = (
        "webhook-signature must be signed with this source's secret, and webhook-timestamp be within 5 minutes of now."
    )

    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool:
        return is_standard_webhook(headers, body, secret)

    def to_event(self, name: str, payload: Payload) -> ForgeEvent:
        kind = Typed.read(payload).type
        if kind != "comment.created":
            return Ping() if kind == "ping" else unused(kind)
        sent = CommentPayload.read(payload)
        data = sent.data
        return Remark(data.id, data.issue, Sender(data.sender), sent.timestamp, data.body, commit=data.revision or "")
