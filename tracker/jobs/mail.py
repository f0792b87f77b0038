"""Mail to a person when a stage, or work that agents have failed at, comes to them."""

from collections.abc import Sequence
from email.utils import parseaddr
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage
from django.dispatch import receiver
from procrastinate.contrib.django import app

from reviews.announcing import DELIVERIES
from reviews.events import published
from reviews.models import Event, Issue, Person, Status
from tracker.jobs import PATIENT
from tracker.public_urls import issue_url

# By event: the subject's start, and the first sentence.
OCCASIONS = {
    "issue.stage_pinned": ("Waiting for you", "A stage waits for your decision."),
    "issue.escalated": ("Escalated to you", "A stage has been escalated to you. Your decision settles it."),
    "issue.review_overdue": ("Still waiting for you", "A stage that was escalated to you still waits."),
    "issue.handed_to_person": ("Handed to you", "Agents kept failing at this issue, so it is now yours."),
}


@receiver(published)
def queue_mail(events: Sequence[Event], **_: object) -> None:
    if not settings.EMAIL_HOST:
        return
    for event in events:
        if event.action in OCCASIONS and event.details["participant"]["userId"]:
            send.defer(event_id=event.id)


@app.task(name="mail.send", queue=DELIVERIES, retry=PATIENT)
def send(event_id: int) -> None:
    event = Event.objects.select_related("issue__company").get(id=event_id)
    members = Person.objects.filter(is_active=True, memberships__company=event.company_id).exclude(email="")
    person = members.filter(id=event.details["participant"]["userId"]).first()
    if not (settings.EMAIL_HOST and person and event.issue and _still_waits(event, event.issue, person)):
        return
    try:
        _message(event, event.issue, person).send()
    except SMTPRecipientsRefused as refused:
        # Trying again helps only if the server said "not now".
        if all(code < 500 for code, _ in refused.recipients.values()):
            raise


def _still_waits(event: Event, issue: Issue, person: Person) -> bool:
    if event.action == "issue.handed_to_person":
        return issue.assignee_user_id == person.id and issue.status == Status.BLOCKED
    return issue.pinned_user_id == person.id and str(issue.opening_id) == event.details["openingId"]


def _message(event: Event, issue: Issue, person: Person) -> EmailMessage:
    occasion, sentence = OCCASIONS[event.action]
    title = " ".join(issue.title.split())
    link = issue_url(issue.identifier)
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    return EmailMessage(
        subject=f"{occasion}: {issue.identifier} {title}",
        body=f"{sentence}\n\n{issue.identifier} {title}\n{issue.company.name}\n\n{link}\n",
        to=[person.email],
        # The same id for every attempt, so that a mailbox can drop a repeat.
        headers={"Message-ID": f"<{event.public_id}@{domain}>", "Auto-Submitted": "auto-generated"},
    )
