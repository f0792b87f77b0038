"""Mail with an invitation or a reset link. Links are made here, so that no queued job holds one."""

from datetime import timedelta

from django.core.mail import EmailMessage
from django.db.models.functions import Now
from django.utils import timezone
from procrastinate.contrib.django import app

from reviews.actions import invitations, resets
from reviews.models import Person
from reviews.models.logins import Invitation
from reviews.queues import MAIL
from tracker.jobs import PATIENT, smtp
from tracker.public_urls import invitation_url, reset_url

BETWEEN_RESETS = timedelta(minutes=5)


@app.task(name="mail.invitation", queue=MAIL, retry=PATIENT)
def send_invitation(invitation_id: str) -> None:
    if not (invitation := invitations.still_open().filter(id=invitation_id, mailed_at=None).first()):
        return
    company, link = " ".join(invitation.company.name.split()), invitation_url(invitations.token_of(invitation))
    body = (
        f"{invitation.invited_by} has invited you to {company} in Baton, with the role {invitation.role}.\n"
        f"The link works once, until {invitation.expires_at:%Y-%m-%d %H:%M} UTC.\n\n{link}\n"
    )
    was_sent = False
    try:
        was_sent = _send(invitation.email, f"Join {company} in Baton", body, f"of invitation {invitation.id}")
    finally:
        Invitation.objects.filter(id=invitation.id).update(
            mailed_at=Now() if was_sent else None, mail_failed=not was_sent
        )


@app.task(name="mail.reset", queue=MAIL, retry=PATIENT)
def send_reset(name: str) -> None:
    for person in resets.resettable(name):
        if person.reset_mailed_at and timezone.now() - person.reset_mailed_at < BETWEEN_RESETS:
            continue
        body = (
            f"Somebody asked for a new password for your login {person}. If it was not you, do nothing.\n"
            f"The link works once, for a day.\n\n{reset_url(resets.Reset(person).new_token())}\n"
        )
        _send(person.email, "Set a new password for Baton", body, f"with a reset link to user {person.id}")
        Person.objects.filter(id=person.id).update(reset_mailed_at=Now())


def _send(address: str, subject: str, body: str, what: str) -> bool:
    return smtp.hand_over(EmailMessage(subject, body, to=[address], headers={"Auto-Submitted": "auto-generated"}), what)
