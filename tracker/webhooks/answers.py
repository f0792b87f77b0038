"""Baton's replies and commit statuses, as calls to a forge's API."""

import orjson

from reviews import outbound
from reviews.forges.statuses import CommitStatus
from reviews.forges.urls import parse_thread_url
from reviews.models.forges import ForgeThread, WebhookSource
from tracker.public_urls import issue_url
from tracker.webhooks.providers import forge_named
from tracker.webhooks.providers.base import ApiCall, Repository

STATUS_CONTEXT = "baton/review"
# 403 is how GitHub limits rates, and 409 how GitLab says that another status is being written.
WORTH_RETRYING = (403, 408, 409, 429)


class NotAccepted(Exception):
    def __init__(self, message: str, *, is_final: bool) -> None:
        super().__init__(message)
        self.is_final = is_final


async def post_reply(source: WebhookSource, thread: ForgeThread, text: str) -> None:
    repository = Repository(source.forge_url, thread.repository)
    await _call(source, forge_named(source.provider).comment_call(repository, parse_thread_url(thread.url), text))


async def post_status(source: WebhookSource, thread: ForgeThread, status: CommitStatus) -> None:
    fields = {"state": status.state, "description": status.description, "context": STATUS_CONTEXT}
    if thread.issue_id:
        fields["target_url"] = issue_url(thread.issue_id)
    repository = Repository(source.forge_url, thread.repository)
    await _call(source, forge_named(source.provider).status_call(repository, status.commit, fields))


async def _call(source: WebhookSource, call: ApiCall) -> None:
    forge = forge_named(source.provider)
    try:
        reply = await outbound.send(call.url, orjson.dumps(call.payload), forge.authorization(source.forge_token))
    except outbound.OutboundError as error:
        raise NotAccepted(str(error), is_final=False) from None
    if not (reply.ok or forge.says_unchanged(reply.body)):
        is_final = reply.status < 500 and reply.status not in WORTH_RETRYING
        advice = " Check the forge's address, and the token's scopes." if reply.status < 500 else ""
        raise NotAccepted(f"The forge answered {reply.status}.{advice}", is_final=is_final)
