"""People who are not logged in, and the links that they get."""

from django.conf import settings
from django.test import Client
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from tests.desk.visitors import Visitor, at
from tests.factories import MembershipFactory

PASSWORD, NEW = "a long enough password", "something much better"


class Stranger(Visitor):
    def __init__(self, **options):
        self.client = Client(**options)

    def log_in(self, username, password=PASSWORD):
        return self.open("/admin/login/").send(username=username, password=password)


def is_in(visitor):
    return not visitor.open("/admin/").url.startswith("/admin/login/")


def with_password(member):
    member.person.set_password(PASSWORD)
    member.person.save()
    return member


def also_in(team, member, role="member"):
    return MembershipFactory(company=team.company, user=member.person, role=role)


def local(link):
    assert link.startswith(f"{settings.BATON_PUBLIC_URL}/")
    return link.removeprefix(settings.BATON_PUBLIC_URL)


def invitation(visitor, team, **fields):
    return local(visitor.open(at("company", team.company.id, "invite")).send(**fields).secrets[0])


def reset_link(visitor, member):
    return local(visitor.open(at("membership", member.membership.id, "reset")).send().secrets[0])


def choose(page, password=NEW, **fields):
    return page.send(password=password, again=password, **fields)


def send_mail():
    """Runs every mail job so far, also those that have run."""
    for job in ProcrastinateJob.objects.filter(task_name__in=["mail.invitation", "mail.reset"]).order_by("id"):
        app.tasks[job.task_name](**job.args)
