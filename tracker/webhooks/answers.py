"""Baton's replies, findings and commit statuses, as calls to a forge's API."""

from collections.abc import Sequence
from uuid import UUID

from reviews.forges.statuses import CommitStatus
from reviews.forges.urls import parse_thread_url
from reviews.marks import REPLY_MARK, STATUS_CONTEXT
from reviews.models.changes import Finding
from reviews.models.forges import ForgeThread, WebhookSource
from tracker.public_urls import issue_url
from tracker.webhooks import client, lookups
from tracker.webhooks.providers import forge_named
from tracker.webhooks.providers.base import ApiCall
from tracker.webhooks.reader import SourceReader


async def post_reply(source: WebhookSource, thread: ForgeThread, text: str) -> None:
    repository = await client.repository_of(source, thread)
    await client.send(source, forge_named(source.provider).comment_call(repository, parse_thread_url(thread.url), text))


async def post_finding(source: WebhookSource, thread: ForgeThread, finding: Finding) -> None:
    """On its line if the forge will have it there, and else as a comment. It needs its agent loaded."""
    if finding.line and finding.revision == thread.head:
        url, text = await lookups.url_of(source, thread), _quoted(finding)
        try:
            await client.send(
                source, await forge_named(source.provider).line_comment_call(SourceReader(source), url, finding, text)
            )
        except client.NotAccepted as error:
            if error.status not in (400, 404, 422, 500):  # as each says that the diff has no such line
                raise
        else:
            return
    await post_reply(source, thread, _quoted(finding, f"{finding.place}\n\n" if finding.path else ""))


def _quoted(finding: Finding, place: str = "") -> str:
    """As a quotation, since a line that starts with a slash is a command to GitLab and to many bots."""
    lines = f"{finding.author_agent}:\n\n{place}{finding.body}".splitlines()
    heading = f"{REPLY_MARK}\n\n**Baton:** a {'blocking ' if finding.blocking else ''}finding.\n"
    return "\n".join([heading, *(f"> {line}" for line in lines)])


async def post_status(source: WebhookSource, thread: ForgeThread, status: CommitStatus) -> None:
    await post_shared_status(source, [thread], status, thread.issue_id)


async def post_shared_status(
    source: WebhookSource, threads: Sequence[ForgeThread], status: CommitStatus, issue_id: UUID | None
) -> None:
    """For pull requests of one repository. A call that fails does not keep the others from being made."""
    fields = {"state": status.state, "description": status.description, "context": STATUS_CONTEXT}
    if issue_id:
        fields["target_url"] = issue_url(issue_id)
    forge, repository = forge_named(source.provider), await client.repository_of(source, threads[0])
    calls: list[ApiCall] = []
    for thread in threads:
        calls += [call for call in forge.status_calls(repository, thread, status.commit, fields) if call not in calls]
    errors = []
    for call in calls:
        try:
            await client.send(source, call)
        except client.NotAccepted as error:
            errors.append(error)
    if errors:
        raise min(errors, key=lambda error: error.is_final)
