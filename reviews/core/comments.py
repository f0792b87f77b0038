"""Storing a comment, with the mentions in it."""

from dataclasses import dataclass
from typing import Self

from reviews.core.issue_write import IssueWrite
from reviews.grammar.mentions import Mentions, read_mentions
from reviews.grammar.verdicts import contradicts
from reviews.models import Agent, Comment, Mention, WakeReason
from reviews.principals import columns


@dataclass(frozen=True)
class Text:
    """A comment's text, parsed before any row is locked."""

    body: str
    mentions: Mentions
    client_request_id: str = ""
    # It says the opposite of the outcome that it was sent with.
    disagrees: bool = False

    @classmethod
    def read(cls, body: str, client_request_id: str = "", *, sent_with: str | None = None) -> Self:
        return cls(body, read_mentions(body), client_request_id, bool(sent_with and contradicts(body, sent_with)))

    @classmethod
    def plain(cls, body: str) -> Self:
        """It mentions nobody, whatever it holds."""
        return cls(body, Mentions())


def store(write: IssueWrite, text: Text) -> Comment:
    comment = Comment(
        issue_id=write.issue.id,
        company_id=write.issue.company_id,
        body=text.body,
        **columns("author", write.actor.principal),
        run_id=write.actor.run_id,
        client_request_id=text.client_request_id,
        created_at=write.now,
    )
    write.batch.insert([comment])
    write.record("issue.comment_added", commentId=comment.id)
    write.answers_wakes = True
    if text.mentions.linked_ids or text.mentions.has_plain:
        _store_mentions(write, comment, text.mentions)
    return comment


def _store_mentions(write: IssueWrite, comment: Comment, found: Mentions) -> None:
    """One record drives both the wake and the right to stand in."""
    agents = dict(Agent.objects.filter(company_id=write.issue.company_id).values_list("id", "name"))
    mentions = [
        Mention(comment=comment, agent_id=id, linked=id in found.linked_ids, opening_id=write.issue.opening_id)
        for id, name in agents.items()
        if id in found.linked_ids or found.names(name, among=agents.values())
    ]
    for mention in Mention.objects.bulk_create(mentions):
        write.wake(mention.agent_id, WakeReason.MENTIONED, comment_id=comment.id)
