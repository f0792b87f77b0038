"""Imports and exports as the commands run them, with the API called in this process."""

import io
from datetime import UTC, datetime
from urllib.parse import urlencode

from reviews.models import Issue
from tests.cast import ok
from tracker.imports import exporting
from tracker.imports.reading import read
from tracker.imports.records import Reading, Record, Someone
from tracker.imports.sending import Sender


class Killed(Exception):
    pass


class InProcess:
    """Stands in for the HTTP client. It dies before any request after the first `lasts`."""

    def __init__(self, caller, lasts=None):
        self.caller, self.lasts, self.requests = caller, lasts, 0

    def request(self, method, path, fields, keyed):
        if self.requests == self.lasts:
            raise Killed
        self.requests += 1
        return ok(self.caller.send(method, path, fields))

    def get(self, path, **query):
        return self.caller.get(f"{path}?{urlencode({name: v for name, v in query.items() if v is not None})}")


def day(number):
    return datetime(2024, 1, number, 9, 30, 15, tzinfo=UTC)


def someone(*names):
    return Someone(names)


def row(key, **fields):
    return Record(**{"place": f"row {key}", "key": key, "external_id": key, "title": f"Issue {key}", **fields})


def bring(team, *rows, by=None, lasts=None, **options):
    """`rows` are records, or the bytes of one file."""
    reading = read(rows[0]) if isinstance(rows[0], bytes) else Reading("csv", list(rows))
    return Sender(InProcess(by or team.admin, lasts), str(team.company.id), **options).send(reading)


def counts(report):
    return {outcome: count for outcome, count in report.counts.items() if count}


def problems(report):
    return [f"{problem.place}: {problem.message}" for problem in report.problems]


def issue(team, key):
    return Issue.objects.get(company=team.company, external_id=key)


def blockers(team, key):
    return sorted(issue(team, key).blockers.values_list("blocked_by__external_id", flat=True))


def comments(team, key):
    return team.admin.get(f"/issues/{issue(team, key).id}/comments?order=asc")


def export(team, write=exporting.write_lines, by=None):
    out = io.StringIO(newline="")
    write(exporting.issues(InProcess(by or team.admin), str(team.company.id), with_comments=True), out)
    return out.getvalue().encode()


def everything(team):
    """What the company holds, in a form that another company's can equal."""
    return [
        (
            *(each.number, each.external_id, each.title, each.description, each.status, each.priority, each.labels),
            *(each.parent and each.parent.number, each.waiting_reason, each.created_at, each.completed_at),
            sorted(each.blockers.values_list("blocked_by__number", flat=True)),
            list(each.comments.order_by("created_at").values_list("body", "created_at")),
        )
        for each in Issue.objects.filter(company=team.company).order_by("number")
    ]
