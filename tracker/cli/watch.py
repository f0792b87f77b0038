"""`baton watch`."""

import json
import os
import select
import stat
import sys
import threading
from contextlib import suppress
from datetime import datetime
from itertools import chain

import click

from tracker.cli import completion
from tracker.cli.everyday import company_option, say
from tracker.client.feed import Feed
from tracker.client.http import PAGE, Json
from tracker.client.sentences import shorten, words
from tracker.client.text import one_line
from tracker.client.verbs import Verbs

INTERRUPTED = 130
# The details that tell a person something. `--json` has the rest.
_TELLING = ("title", "name", "username", "stageType", "outcome", "reason", "cause", "url")


@click.command()
@click.argument("name", metavar="[ISSUE]", required=False, shell_complete=completion.open_issues)
@click.option("-n", "--last", type=click.IntRange(0, 1000), default=10, show_default=True, help="Past events to show.")
@click.option("--after", type=click.IntRange(0, 2**63 - 1), metavar="CURSOR", help="Instead, go on from this event.")
@company_option
@click.option("--json", "as_json", is_flag=True, help="Print each event as one line of JSON, with its cursor.")
def watch(name: str | None, last: int, after: int | None, company: str | None, as_json: bool) -> None:
    """Print what happens in the company, or to one ISSUE, until Ctrl-C. It waits out a restart of the server.

    \b
        baton watch ACM-12 -n 0 --json | grep -m1 '"issue.completed"'
    """
    _exit_with_the_reader()
    try:
        verbs = Verbs.from_environment(company)
        issue = verbs.issue(name) if name is not None else None
        company_id = issue["companyId"] if issue else verbs.company_id
        feed = Feed(verbs.client, company_id, issue["id"] if issue else None, lambda news: say(news, aside=True))
        past, cursor = feed.latest(last) if after is None else ([], after)
        describer = _Describer(feed)
        for event in chain(past, feed.follow(cursor)):
            click.echo(json.dumps(event) if as_json else describer.line(event))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        os._exit(0)  # an ordinary exit would flush, and fail again


def _exit_with_the_reader() -> None:
    """A write would find the pipe closed too, but the next event may be hours away."""

    def wait(descriptor: int) -> None:
        poller = select.poll()
        poller.register(descriptor, select.POLLERR | select.POLLHUP)
        poller.poll()
        os._exit(0)

    with suppress(OSError):
        descriptor = sys.stdout.fileno()
        if sys.stdout is sys.__stdout__ and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            threading.Thread(target=wait, args=[descriptor], daemon=True).start()


class _Describer:
    """An event as a line, with names for its ids."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._names: dict[str, str] = {}

    def line(self, event: Json) -> str:
        kind, _, action = event["action"].partition(".")
        when = datetime.fromisoformat(event["createdAt"]).astimezone()
        actor = self._name(event["actorId"]) if event["actorId"] else "Baton"
        subject = self._issue(event["entityId"]) if event["entityType"] == "issue" else words(kind)
        details = shorten(one_line(", ".join(self._details(event))), 200)
        return (
            f"{when:%b %d %H:%M:%S}  {one_line(actor):12} {subject} {words(action)}{f': {details}' if details else ''}"
        )

    def _details(self, event: Json) -> list[str]:
        details = event["details"]
        told = [str(details[name]) for name in _TELLING if details.get(name)]
        if details.get("grounds") == "override":
            told.append("by an override")
        person = details.get("participant") or details
        agent_id = event["entityId"] if event["entityType"] == "agent" else person.get("agentId")
        id = agent_id or person.get("userId")
        if id and self._name(id) not in told and (id != event["actorId"] or "participant" in details):
            told.append(self._name(id))
        if event["action"] == "issue.updated":
            changes = details["changes"]
            if assignees := [changes[name]["to"] for name in changes if name.startswith("assignee")]:
                told.append(f"assignee {next((self._name(id) for id in assignees if id), 'nobody')}")
            told += (_change(name, changes[name]["to"]) for name in changes if not name.startswith("assignee"))
        return told

    def _issue(self, id: str) -> str:
        if id not in self._names:
            self._names[id] = self._feed.get(f"/issues/{id}")["identifier"]
        return self._names[id]

    def _name(self, id: str) -> str:
        if id not in self._names:  # they may have joined since
            path = f"/companies/{self._feed.company_id}"
            self._names |= {each["id"]: each["name"] for each in self._feed.get(f"{path}/agents", limit=PAGE)}
            self._names |= {each["userId"]: each["username"] for each in self._feed.get(f"{path}/members", limit=PAGE)}
        return self._names.setdefault(id, id[:8])


def _change(field: str, value: object) -> str:
    if field in ("description", "reviewRequest") or field.endswith("Id"):
        return field.removesuffix("Id").removesuffix("User")
    return f"{field} {' '.join(value) if isinstance(value, list) else value or 'none'}"
