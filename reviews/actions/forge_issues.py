"""A forge issue to which a mapped person gives the source's label becomes a linked issue, once."""

from contextlib import suppress
from dataclasses import replace

from django.db import IntegrityError, transaction
from django.utils.text import Truncator

from reviews import limits
from reviews.actions.issues import create_issue
from reviews.actors import Actor
from reviews.forges import dispatch, label_history, targets, threads
from reviews.forges.effects import Effect, Result
from reviews.forges.events import IssueChange
from reviews.forges.lookups import Lookup
from reviews.forges.senders import actor_of
from reviews.issues.editing import Changes
from reviews.issues.transaction import writing
from reviews.models import CLOSED, Company, Issue, Origin, Status
from reviews.models.forges import ForgeThread, IncomingDelivery
from reviews.policy import labels
from reviews.refusals import Refusal, invalid

_NOT_GIVEN = Effect(Result.IGNORED, "This change did not give the issue the source's label.")
_UNKNOWN_GIVER = Effect(
    Result.REFUSED,
    "The forge does not say who gave the label. Take it off and put it back, or give the source a token and replay.",
)


def take_change(delivery: IncomingDelivery, change: IssueChange, lookup: Lookup | None) -> Effect:
    """With the result `waiting`, the delivery is held, and comes here again with a lookup."""
    if not delivery.source.issue_label:
        return Effect(Result.IGNORED, "The source has no issue label, so it takes no issues.")
    thread = threads.observe(delivery.source, change.about, change.at)  # whose lock keeps out a second delivery
    targets.take_state(thread, change.about.state, "", change.at)
    if thread.taken_as:
        return _taken_already(thread, thread.taken_as)
    if obstacle := _why_not_given(delivery, change, thread, lookup):
        return obstacle
    if lookup and not change.labels:
        change = replace(change, labels=lookup.labels)
    try:
        with transaction.atomic():
            actor = actor_of(delivery.source.identities.get(external_id=change.sender.id))
            return _take(actor, delivery.source.company, thread, change)
    except Refusal as refusal:
        return Effect(Result.REFUSED, refusal.message)


def _duplicate(issue: Issue) -> Effect:
    return Effect(Result.DUPLICATE, f"It is {issue.identifier} already, which stays as it is.", issue.id)


def _taken_already(thread: ForgeThread, issue: Issue) -> Effect:
    if thread.state != ForgeThread.State.CLOSED:
        return _duplicate(issue)
    ForgeThread.objects.filter(id=thread.id).update(close_error="")
    return Effect(Result.NOTED, f"It is closed on the forge, which changes nothing in {issue.identifier}.", issue.id)


def _why_not_given(
    delivery: IncomingDelivery, change: IssueChange, thread: ForgeThread, lookup: Lookup | None
) -> Effect | None:
    """None if a mapped person, by this change, gave the label to an issue that may be taken."""
    key, sender = labels.key(delivery.source.issue_label), change.sender
    identity = delivery.source.identities.filter(external_id=sender.id).first()
    can_ask = bool(thread.source and thread.source.can_answer)
    deduced = label_history.sole_addition(thread, change) if change.added is None or change.is_opening else None
    # Gitea lists no labels when its API has replaced them all.
    may_be_hidden = change.added is None and not change.labels and can_ask and identity is not None
    if not (may_be_hidden or key in map(labels.key, change.labels if change.added is None else change.added)):
        return _NOT_GIVEN
    if thread.state == ForgeThread.State.CLOSED:
        return Effect(Result.IGNORED, "The issue is closed on the forge.")
    if sender.is_bot:
        return Effect(Result.BOT, "A bot's label creates no issue.")
    if identity is None:
        return Effect(Result.UNMAPPED, f"No identity maps the sender {sender.id} to anyone, so no issue was created.")
    if not identity.owner_user_id:
        return Effect(Result.REFUSED, "The sender is an agent, and only a person's label creates an issue.")
    if change.is_confidential:
        return Effect(Result.REFUSED, "The issue is confidential, and in Baton the whole company could read it.")
    if change.added is not None:
        return None
    if can_ask:
        return _why_not_in_history(delivery, change, thread, lookup)
    return None if deduced == key else _NOT_GIVEN if deduced else _UNKNOWN_GIVER


def _why_not_in_history(
    delivery: IncomingDelivery, change: IssueChange, thread: ForgeThread, lookup: Lookup | None
) -> Effect | None:
    if held := dispatch.hold(delivery, thread, lookup, lookup.error if lookup and not lookup.is_unavailable else ""):
        return held
    assert lookup
    if lookup.error:
        return Effect(Result.REFUSED, f"Baton could not read who gave the label. {lookup.error}")
    key = labels.key(delivery.source.issue_label)
    return None if label_history.was_given(lookup.labellings, change, key) else _NOT_GIVEN


def _take(actor: Actor, company: Company, thread: ForgeThread, change: IssueChange) -> Effect:
    origins = Origin.objects.filter(company=company, key=_origin_key(thread, change)).select_related("issue")
    if known := thread.issue or next((origin.issue for origin in origins), None):
        return _link_known(actor, thread, change, known)
    try:
        with transaction.atomic():
            return _create(actor, company, thread, change)
    except IntegrityError:  # an import has brought it meanwhile
        return _link_known(actor, thread, change, origins.get().issue)


def _origin_key(thread: ForgeThread, change: IssueChange) -> str:
    """GitLab gives one issue two addresses. And one address has two issues, if a repository takes another's name."""
    key = f"{change.about.address.url.rsplit('/', 2)[0]}/issues/{change.about.address.number}".lower()
    namesakes = ForgeThread.objects.filter(taken_as__origin__company=thread.company_id, taken_as__origin__key=key)
    return (f"{key} {thread.repository_id}" if namesakes.exists() else key)[-limits.ORIGIN_KEY_LENGTH :]


def _create(actor: Actor, company: Company, thread: ForgeThread, change: IssueChange) -> Effect:
    whole_title = " ".join(change.about.title.split()) or change.name
    title = Truncator(whole_title).chars(limits.TITLE_LENGTH)[: limits.TITLE_LENGTH]
    text = change.body if len(whole_title) <= limits.TITLE_LENGTH else f"{whole_title}\n\n{change.body}"
    if len(text) > limits.TEXT_LENGTH:
        raise invalid("description", f"The issue's text is longer than {limits.TEXT_LENGTH} characters.")
    usable = []
    for name in change.labels:
        with suppress(Refusal):  # no rule can name such a label either
            usable += labels.cleaned([name])
    fields = Changes(title=title, description=text, labels=usable, status=Status.TODO)
    issue = create_issue(actor, company, fields).issue
    Origin.objects.create(issue=issue, company=company, key=_origin_key(thread, change), url=thread.url)
    _link(actor, thread, change, issue)
    left_out = len(change.labels) - len(usable)
    note = f" {left_out} label(s) were left out, for their length, a comma or an invisible character." * bool(left_out)
    return Effect(Result.CREATED, f"It became {issue.identifier}.{note}", issue.id)


def _link_known(actor: Actor, thread: ForgeThread, change: IssueChange, issue: Issue) -> Effect:
    """It was imported, or linked by hand. Its text is not what the sender saw, so the label starts no work."""
    if issue.status in CLOSED or not (thread.issue_id or thread.links_itself):
        return _duplicate(issue)
    _link(actor, thread, change, issue)
    origin = Origin(issue=issue, company_id=issue.company_id, key=_origin_key(thread, change), url=thread.url)
    Origin.objects.bulk_create([origin], ignore_conflicts=True)
    return Effect(Result.LINKED, f"It is {issue.identifier} already, which keeps its text and status.", issue.id)


def _link(actor: Actor, thread: ForgeThread, change: IssueChange, issue: Issue) -> None:
    with writing(actor, issue, despite_tree_hold=True) as write:
        write.issue.external_id = write.issue.external_id or change.name[-limits.OLD_ID_LENGTH :]
        thread.taken_as, thread.forge_id = write.issue, change.id
        thread.save()
        if not thread.issue_id:
            threads.attach(write, thread, write.now)
