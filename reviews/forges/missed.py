"""Comments and reviews that the forge lists, and whose webhooks may have been lost.

Only for issues with a check or a merge stage. Without one, nothing is merged on Baton's word alone.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from reviews.core import outbox
from reviews.forges import line_comments, remarks
from reviews.forges.effects import Result
from reviews.forges.events import Dismissed, Remark
from reviews.forges.lookups import Lookup
from reviews.forges.pushes import CLOCK_STEP
from reviews.marks import REPLY_MARK
from reviews.models import Issue
from reviews.models.forges import ForgeThread, IncomingDelivery

# Gitea's webhook does not name its review, so one that is still on its way could not be told from a second.
TIME_TO_ARRIVE = timedelta(seconds=20)


def earliest_of_use(issue: Issue) -> datetime | None:
    """Nothing written before this can decide the pending stage, or take back an approval that stands."""
    given = issue.decisions.filter(id__in=issue.standing_vote_ids).values_list("opening__opened_at", flat=True)
    return min((moment - CLOCK_STEP for moment in (*given, issue.opened_at) if moment), default=None)


def second_thoughts(listed: Sequence[Remark]) -> tuple[Dismissed, ...]:
    """They take effect at once, and twice does no harm."""
    readings = [(each, remarks.read_remark(each)) for each in _by_people(listed) if not each.outcome]
    return tuple(
        Dismissed(f"retraction:{each.id}", each.sender.id, each.at)
        for each, reading in readings
        if reading and (reading.withdraws or reading.outcome == "changes_requested")
    )


def take_verdicts(thread: ForgeThread, lookup: Lookup) -> None:
    """Of a locked thread that has taken the lookup in. Each counts as its delivery would have."""
    source, issue = thread.source, thread.issue
    if not (source and issue and issue.opened_at):
        return
    delivered = IncomingDelivery.objects.filter(source__in=thread.company.webhook_sources.all(), issue=issue)
    for remark in _by_people(lookup.remarks):
        if remark.is_edited or not (remark.at and issue.opened_at <= remark.at <= lookup.asked_at - TIME_TO_ARRIVE):
            continue
        reading, identity = remarks.read_remark(remark), source.identities.filter(external_id=remark.sender.id).first()
        was_heard = delivered.filter(sender=remark.sender.id, created_at__gte=remark.at - CLOCK_STEP)
        if identity and reading and reading.outcome and not was_heard.exclude(result=Result.NOTED).exists():
            found = IncomingDelivery(source=source, created_at=lookup.asked_at)
            if remarks.take_remark(found, remark, thread, identity, lookup=lookup).result == Result.DECIDED:
                line_comments.take_objection(thread, issue, identity)
                if remark.has_line_comments:
                    outbox.queue_comment_reading(thread.id)


def _by_people(listed: Sequence[Remark]) -> list[Remark]:
    return [each for each in listed if not (each.sender.is_bot or each.body.startswith(REPLY_MARK))]
