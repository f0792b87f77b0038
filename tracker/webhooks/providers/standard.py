"""Standard Webhooks: the way in for chat, mail and CI."""

from typing import Literal

from pydantic import Field

from reviews.forges.events import Checked, CheckReport, ForgeEvent, Ping, Remark, Sender
from tracker.webhooks.providers.base import Headers, Payload, Provider, unused
from tracker.webhooks.providers.hub_checks import state_of, summary_of
from tracker.webhooks.providers.shapes import Login, Name, Output, Shape, Text, Time
from tracker.webhooks.providers.signatures import is_standard_webhook


class Typed(Shape):
    type: Name


class Comment(Shape):
    id: Name
    issue: Name
    sender: Name
    sender_login: Login = Field("", alias="senderLogin")
    body: Text
    revision: Name | None = None


class CommentPayload(Shape):
    timestamp: Time
    data: Comment


class Check(Shape):
    id: Name
    issue: Name
    revision: Name
    name: Name
    state: Literal["pending", "success", "failure", "error", "skipped", "cancelled"]
    url: Output = ""
    summary: Output = ""
    sender: Name | None = None


class CheckPayload(Shape):
    timestamp: Time
    data: Check

    def as_event(self) -> Checked:
        data = self.data
        state, summary = state_of(data.state), summary_of(data.state, data.summary)
        report = CheckReport(data.id, data.name, state, self.timestamp, data.url, summary, data.sender or "")
        return Checked(data.revision, (report,), issue=data.issue)


class Standard(Provider):
    delivery_headers = ("webhook-id",)
    signature_help = (
        "webhook-signature must be signed with this source's secret, and webhook-timestamp be within 5 minutes of now."
    )

    def is_authentic(self, headers: Headers, body: bytes, secret: str) -> bool:
        return is_standard_webhook(headers, body, secret)

    def to_event(self, name: str, payload: Payload) -> ForgeEvent:
        kind = Typed.read(payload).type
        if kind == "check.completed":
            return CheckPayload.read(payload).as_event()
        if kind != "comment.created":
            return Ping() if kind == "ping" else unused(kind)
        sent = CommentPayload.read(payload)
        data = sent.data
        sender = Sender(data.sender, login=data.sender_login)
        return Remark(data.id, data.issue, sender, sent.timestamp, data.body, commit=data.revision or "")
