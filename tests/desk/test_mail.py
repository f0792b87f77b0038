import re
from email import message_from_bytes, policy
from functools import partial
from smtplib import SMTPDataError, SMTPRecipientsRefused

import pytest
from aiosmtpd.controller import Controller
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from procrastinate.contrib.django.models import ProcrastinateJob

from reviews.actions.sweep import sweep
from reviews.models import Event, Issue
from tests.cast import A_MOMENT_AGO, ok, stage
from tests.desk.visitors import Visitor
from tests.live import free_port
from tests.migrating import migrate_again
from tracker.jobs import mail


class Mailbox:
    """`refusals` holds the answers to some addresses."""

    answer_to_data = "250 OK"

    def __init__(self):
        self.messages, self.refusals = [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.answer_to_data


@pytest.fixture
def smtp(settings):
    server = Controller(Mailbox(), "127.0.0.1", free_port(), ready_timeout=30, server_hostname="localhost")
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield server.handler
    server.stop()


def queued():
    return ProcrastinateJob.objects.filter(task_name="mail.send").order_by("id")


def send_all():
    for job in queued():
        mail.send(**job.args)


def recipients(smtp):
    """Of all that has been queued so far, in order."""
    smtp.messages.clear()
    send_all()
    return [message["To"] for message in smtp.messages]


def people(team, count):
    members = [team.member(email=f"{number}@example.com") for number in range(count)]
    return *members, [member.person.email for member in members]


def test_a_pinned_person_gets_a_link_that_opens_the_issue(team, smtp, settings):
    issue = team.row(team.review(stage(team.admin), title="Zürich\r\nBcc: other@example.com"))
    send_all()
    (message,) = smtp.messages
    assert (message["To"], message["Bcc"]) == (team.admin.person.email, None)
    assert message["Subject"].strip() == f"Waiting for you: {issue.identifier} Zürich Bcc: other@example.com"
    link = message.get_content().split()[-1]
    assert "Your decision" in Visitor(team.admin).open(link.removeprefix(settings.BATON_PUBLIC_URL))


def test_an_escalation_is_mailed(team, smtp):
    team.review()
    assert not queued()
    Issue.objects.update(deadline_at=A_MOMENT_AGO)
    sweep()
    send_all()
    assert [message["Subject"].partition(":")[0] for message in smtp.messages] == ["Escalated to you"]


def test_nothing_is_sent_once_decided_or_without_an_address(team, smtp):
    ok(team.admin.approve(team.review(stage(team.admin))))
    team.review(stage(team.member(email="")))
    send_all()
    assert len(queued()) == 2 and not smtp.messages


def test_mail_is_queued_with_its_event_or_not_at_all(team, smtp):
    with transaction.atomic():
        team.review(stage(team.admin))
        assert queued()
        transaction.set_rollback(True)
    assert not queued()


def test_mail_is_off_until_configured_and_then_costs_nothing(team):
    team.review(stage(team.admin))
    events = list(Event.objects.all())
    with CaptureQueriesContext(connection) as queries:
        mail.queue_mail(events)
    assert not queries and not queued()


def test_a_refusal_is_logged_and_only_a_passing_one_is_tried_again(team, smtp, settings, caplog):
    def logged():
        (record,) = [each for each in caplog.records if each.name == "tracker.jobs.smtp"]
        caplog.clear()
        assert str(team.admin.id) in record.message
        return f"{record.levelname} {record.message}"

    team.review(stage(team.admin))
    address = team.admin.person.email
    smtp.refusals[address] = "550 No such mailbox"
    send_all()
    assert re.fullmatch("ERROR .*550.*No such mailbox.*", logged())
    smtp.refusals[address] = "450 Try later"
    with pytest.raises(SMTPRecipientsRefused):
        send_all()
    assert re.fullmatch("WARNING .*450.*", logged())
    smtp.refusals, smtp.answer_to_data = {}, "554 Looks like spam"
    send_all()
    assert re.fullmatch("ERROR .*554.*", logged())
    smtp.answer_to_data = "451 Greylisted"
    with pytest.raises(SMTPDataError):
        send_all()
    assert re.fullmatch("WARNING .*451.*", logged())
    settings.EMAIL_PORT = free_port()
    with pytest.raises(ConnectionRefusedError):
        send_all()
    assert re.fullmatch("WARNING .*refused.*", logged())


def test_mail_that_was_taken_is_not_repeated_for_a_bad_goodbye(team, smtp, monkeypatch):
    def fail(connection):
        connection.close()
        raise TimeoutError

    monkeypatch.setattr("smtplib.SMTP.quit", fail)
    team.review(stage(team.admin))
    assert len(recipients(smtp)) == 1


def test_one_refused_recipient_has_no_bearing_on_the_others(team, smtp):
    *members, (gone, busy, fine) = people(team, 3)
    smtp.refusals = {gone: "550 No such mailbox", busy: "450 Try later"}
    team.review(stage(*members, approvalsNeeded=3))
    to_gone, to_busy, to_fine = (partial(mail.send, **job.args) for job in queued())
    to_gone()
    with pytest.raises(SMTPRecipientsRefused):
        to_busy()
    to_fine()
    smtp.refusals = {}
    to_busy()
    assert [message["To"] for message in smtp.messages] == [fine, busy]
    assert len({message["Message-ID"] for message in smtp.messages}) == 2


def test_everyone_whose_vote_is_needed_is_told_once(team, smtp):
    first, second, spare, addresses = people(team, 3)
    issue = team.review(stage(first, second, spare, approvalsNeeded=2))
    assert recipients(smtp) == addresses[:2]
    ok(first.approve(issue))
    assert team.row(issue).pinned_user_id == second.person.id
    assert recipients(smtp) == [addresses[1]]  # the first message, and no second one


def test_a_person_who_is_needed_beside_an_agent_is_told_and_a_spare_one_is_not(team, smtp):
    person, addresses = people(team, 1)
    team.review(stage(team.qa, person))
    assert not queued()
    issue = team.review(stage(team.qa, person, approvalsNeeded=2))
    assert recipients(smtp) == addresses
    ok(person.approve(issue))
    assert recipients(smtp) == []


def test_a_new_round_and_a_new_seat_are_news(team, smtp):
    first, second, delegate, addresses = people(team, 3)
    issue = team.review(stage(first, second, approvalsNeeded=2))
    ok(first.post(f"/issues/{issue}/decisions", outcome="changes_requested", comment="No"))
    ok(team.dev.run().submit(issue))
    assert recipients(smtp) == addresses[:2]
    ok(first.post(f"/issues/{issue}/delegate", userId=delegate.id))
    assert recipients(smtp) == addresses[1:]


@pytest.mark.slow
def test_mail_that_an_earlier_release_queued_moves_to_its_lane_and_is_sent(team, smtp):
    team.review(stage(team.admin))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE procrastinate_jobs SET queue_name = 'deliveries', args = args - 'user_id'")
    migrate_again("0017")
    assert (queued().get().queue_name, recipients(smtp)) == (mail.send.queue, [team.admin.person.email])


def test_responsible_person_hears_of_a_withdrawal_after_done(team, smtp):
    issue, run = team.review(), team.qa.run()
    ok(team.admin.post(f"/issues/{issue}/links", url="https://forge.example.com/a/b/pull/1"))
    ok(run.withdraw(issue, ok(run.approve(issue))["id"]))
    send_all()
    (message,) = smtp.messages
    assert (message["To"], message["Subject"].split(":")[0]) == (team.admin.person.email, "Look again")


def test_a_check_and_a_merge_say_what_there_is_to_do(team, smtp):
    team.review({"type": "merge"}, revision="r1")
    team.review({"type": "merge", "auto": True}, revision="r2")
    late = team.review({"type": "check", "checks": ["tests"]}, revision="r3")
    Issue.objects.filter(id=late).update(deadline_at=A_MOMENT_AGO)
    sweep()
    send_all()
    assert [each["Subject"].partition(":")[0] for each in smtp.messages] == [
        "Ready to merge",
        "Not merged",
        "Checks not passed",
    ]
    assert "it has no open pull request" in smtp.messages[1].get_content()


def test_a_question_a_stall_and_a_failure_are_mailed_once_with_what_was_said(team, smtp):
    team.admin.person.email = "admin@example.com"
    team.admin.person.save()
    asked, answered, blocked, _failed = (team.issue() for _ in range(4))
    ok(team.dev.take(asked).ask(asked, options=["Half up"]))
    ok(team.dev.take(answered).ask(answered))
    ok(team.admin.edit(answered, status="cancelled"))
    ok(team.dev.take(blocked).edit(blocked, status="blocked"))
    team.dev.fail("invalid API key")
    team.issue(status="blocked")  # by the person themselves
    sweep()
    sweep()
    send_all()
    bodies = {message["Subject"].split(":")[0]: message.get_content() for message in smtp.messages}
    assert len(smtp.messages) == 3
    assert "> Half up, or to even?\r\n> - Half up" in bodies["A question for you"]
    assert "it is blocked, but not by an issue" in bodies["Stuck"]
    assert "> invalid API key" in bodies["Handed to you"]
