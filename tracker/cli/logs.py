"""`baton logs`."""

import re
import time

import click

from tracker.cli.everyday import issue_argument, say
from tracker.client.environment import everyday_client
from tracker.client.http import Client, Json, issue_path
from tracker.client.sentences import ending
from tracker.client.text import WithoutEscapes, printable

POLL_SECONDS = 0.5
# While an issue waits for one of these, a run may come with no person's doing.
BETWEEN_RUNS = ("run", "offered", "back_off", "outage", "reassessing")


@click.command()
@issue_argument
@click.option("-f", "--follow", is_flag=True, help="Go on, from run to run, until no agent is about to work on it.")
@click.option(
    "-n", "--runs", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many of the latest."
)
def logs(name: str, follow: bool, runs: int) -> None:
    """Print what the runs of an issue have printed, oldest first."""
    client, path = everyday_client(), issue_path(name)
    printer = _Printer(client, client.get(path)["companyId"])
    told = None
    while True:
        waiting = client.get(path)["waitingFor"]
        found = client.get(f"{path}/runs", limit=runs, byClaim=True)[::-1]
        for run in found:
            printer.catch_up(run)
        is_at_work = any(run["status"] == "running" for run in found)
        if not (follow and (is_at_work or (waiting and waiting["reason"] in BETWEEN_RUNS))):
            break
        if waiting and not is_at_work and waiting["reason"] not in (told, "reassessing", "run"):
            told = waiting["reason"]
            say(f"Waiting for a run: {waiting['summary']}.", aside=True)
        time.sleep(POLL_SECONDS)
    if not found:
        say(f"No run has worked on {name}.", aside=True)


class _Printer:
    """Logs go to standard output, and whose they are to standard error."""

    def __init__(self, client: Client, company_id: str) -> None:
        self._client = client
        self._agents = {agent["id"]: agent["name"] for agent in client.get(f"/companies/{company_id}/agents")}
        self._read: dict[str, tuple[int, WithoutEscapes]] = {}
        self._ended: set[str] = set()
        self._last: str | None = None
        self._is_mid_line = False

    def catch_up(self, run: Json) -> None:
        id = run["id"]
        if id in self._ended:
            return
        is_new, (offset, text) = id not in self._read, self._read.get(id, (0, WithoutEscapes()))
        excerpt = self._client.get(f"/heartbeat-runs/{id}/log", offset=offset)
        self._read[id], has_ended = (excerpt["nextOffset"], text), run["status"] != "running"
        if id != self._last and (is_new or has_ended or excerpt["content"]):
            self._last = id
            self._aside(f"== {self._agents.get(run['agentId'], run['agentId'])}, run {id} ==")
        if shown := text.take(excerpt["content"], final=has_ended):
            shown = printable(re.sub(r"\r\n?", "\n", shown))
            click.echo(shown, nl=False)
            self._is_mid_line = not shown.endswith("\n")
        if has_ended:
            self._ended.add(id)
            reason = ending(run)
            self._aside(f"== {run['status']}{f': {reason}' if reason else ''} ==")

    def _aside(self, line: str) -> None:
        if self._is_mid_line:
            click.echo()
        self._is_mid_line = False
        say(line, aside=True)
