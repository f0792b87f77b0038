"""Mail to a person when a stage, a flag, a question or a stuck issue comes to them, or an agent's budget runs out."""

from collections.abc import Sequence
from email.utils import parseaddr
from uuid import UUID

from django.conf import settings
from django.core.mail import EmailMessage
from django.dispatch import receiver
from django.utils.text import capfirst
from procrastinate.contrib.django import app

from reviews.core.events import published
from reviews.models import Event, Issue, Person, StageType, Status, Upset, WaitReason
from reviews.queries.people import over_budget
from reviews.queues import MAIL
from tracker.jobs import PATIENT, smtp
from tracker.public_urls import agent_url, issue_url
from tracker.wording import ESCALATIONS, REMEDIES, budget_words

# By event: the subject's start, and the first sentence.
OCCASIONS = {
    "issue.stage_pinned": ("Waiting for you", "A stage waits for your decision."),
    "issue.escalated": ("Escalated to you", "A stage has been escalated to you. Your decision settles it."),
    "issue.review_overdue": ("Still waiting for you", "A stage that was escalated to you still waits."),
    "issue.handed_to_person": ("Handed to you", "Agents kept failing at this issue, so it is now yours."),
    "issue.flagged": ("Look again", "This issue is done but not merged, and its review may no longer hold."),
    "issue.question_asked": ("A question for you", "The work on this issue waits for your answer."),
    "issue.stuck": ("Stuck", "This issue needs you: {reason}."),
    "agent.over_budget": (
        "Over budget",
        "{name} has used up its daily budget of {budget}. Unless you raise it, it gets no work until midnight UTC.",
    ),
}
# For a stage that no decision passes, by its type and the event.
WITHOUT_VOTES = {
    (StageType.MERGE, "issue.stage_pinned"): ("Ready to merge", "Its stages have passed. Merge its pull request."),
    (StageType.MERGE, "issue.escalated"): (
        "Not merged",
        "It has not been merged: {reason}. Mend that, merge it yourself, or send it back.",
    ),
    (StageType.CHECK, "issue.escalated"): (
        "Checks not passed",
        "Its checks have not passed: {reason}. Run them again, send it back, or have an admin override.",
    ),
}


@receiver(published)
def queue_mail(events: Sequence[Event], **_: object) -> None:
    if not settings.EMAIL_HOST:
        return
    for event in events:
        if event.action in OCCASIONS:
            # A job for each, so that one who is refused has no bearing on the others.
            for user_id in _people_named(event):
                send.defer(event_id=event.id, user_id=user_id)


@app.task(name="mail.send", queue=MAIL, retry=PATIENT)
def send(event_id: int, user_id: str | None = None) -> None:
    """To the event's participant, unless `user_id` names another of its people."""
    event = Event.objects.select_related("issue__company").get(id=event_id)
    members = Person.objects.filter(is_active=True, memberships__company=event.company_id).exclude(email="")
    person = members.filter(id=user_id or event.details["participant"]["userId"]).first()
    if not (settings.EMAIL_HOST and person):
        return
    if not event.issue:
        message = _budget_message(event, person)
    elif _still_waits(event, event.issue, person) and not _was_told(event, person):
        message = _message(event, event.issue, person)
    else:
        message = None
    if message:
        smtp.hand_over(message, f"of event {event.public_id} to user {person.id}")


def _people_named(event: Event) -> list[str]:
    named = [event.details["participant"], *event.details.get("alsoNeeded", ())]
    return [str(each["userId"]) for each in named if each["userId"]]


def _was_told(event: Event, person: Person) -> bool:
    """The pin has moved on, and this person was among those needed when it last moved."""
    if event.action != "issue.stage_pinned":
        return False
    earlier = Event.objects.filter(issue=event.issue_id, id__lt=event.id, details__openingId=event.details["openingId"])
    last = earlier.filter(action__in=[event.action, "issue.escalated"]).order_by("id").last()
    return last is not None and last.action == event.action and str(person.id) in _people_named(last)


def _still_waits(event: Event, issue: Issue, person: Person) -> bool:
    if event.action == "issue.flagged":
        return issue.flagged_user_id == person.id
    if event.action == "issue.question_asked":
        return UUID(event.details["questionId"]) in issue.open_question_ids
    if event.action == "issue.stuck":
        is_retrying = issue.outage_lasted and event.details["reason"] == WaitReason.LONG_OUTAGE
        return is_retrying or (issue.waiting_user_id, issue.waiting_reason) == (person.id, event.details["reason"])
    if event.action == "issue.handed_to_person":
        return issue.assignee_user_id == person.id and issue.status == Status.BLOCKED
    is_also_needed = event.action == "issue.stage_pinned" and not issue.escalated and person.id in issue.co_reviewer_ids
    return (issue.pinned_user_id == person.id or is_also_needed) and str(issue.opening_id) == event.details["openingId"]


def _words(event: Event, issue: Issue) -> tuple[str, str]:
    facts = event.details
    if event.action == "issue.flagged":
        occasion, sentence = OCCASIONS[event.action]
        cause = f"{capfirst(str(Upset(facts['cause']).label))}."
        return occasion, f"{sentence} {cause}" if issue.status == Status.DONE else cause
    if event.action == "issue.stuck":
        occasion, sentence = OCCASIONS[event.action]
        return occasion, f"{sentence.format(reason=WaitReason(facts['reason']).label)} {REMEDIES[facts['reason']]}"
    occasion, sentence = WITHOUT_VOTES.get((facts.get("stageType"), event.action), OCCASIONS[event.action])
    return occasion, sentence.format(reason=ESCALATIONS.get(facts.get("reason"), ""))


def _quotation(event: Event, issue: Issue) -> str:
    """The question, the issues in the way, or the agent's last lines."""
    if event.action == "issue.question_asked":
        question = issue.questions.get(id=event.details["questionId"])
        text = "\n".join([question.body, *(f"- {option}" for option in question.options)])
    else:
        text = issue.waiting_detail if event.action == "issue.stuck" or issue.failed_agent_id else ""
    return "".join(f"> {line}\n" for line in text.splitlines()) + "\n" if text else ""


def _message(event: Event, issue: Issue, person: Person) -> EmailMessage:
    occasion, sentence = _words(event, issue)
    title = " ".join(issue.title.split())
    link = issue_url(issue.identifier)
    return _addressed(
        event,
        person,
        subject=f"{occasion}: {issue.identifier} {title}",
        body=f"{sentence}\n\n{_quotation(event, issue)}{issue.identifier} {title}\n{issue.company.name}\n\n{link}\n",
    )


def _budget_message(event: Event, person: Person) -> EmailMessage | None:
    """None once the agent may work again."""
    if not (agent := over_budget().filter(id=event.entity_id).first()):
        return None
    (occasion, sentence), name = OCCASIONS[event.action], " ".join(agent.name.split())
    body = (
        f"{sentence.format(name=name, budget=budget_words(agent))}\n\n{agent.company.name}\n\n{agent_url(agent.id)}\n"
    )
    return _addressed(event, person, subject=f"{occasion}: {name}", body=body)


def _addressed(event: Event, person: Person, *, subject: str, body: str) -> EmailMessage:
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    return EmailMessage(
        subject=subject,
        body=body,
        to=[person.email],
        # The same id for every attempt, so that a mailbox can drop a repeat.
        headers={"Message-ID": f"<{event.public_id}.{person.id.hex}@{domain}>", "Auto-Submitted": "auto-generated"},
    )
