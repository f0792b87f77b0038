"""What `baton up` shows: every agent, and whatever waits for a person."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text

from tracker.client.display import shorten, table
from tracker.client.errors import ClientError
from tracker.client.http import Client, Json
from tracker.client.text import one_line
from tracker.client.verbs import Verbs
from tracker.runner.status import StatusDisplay

log = logging.getLogger(__name__)

REFRESH_SECONDS = 2
ROWS = 8


class TeamDisplay(StatusDisplay):
    def __init__(self, client: Client, *, echo: bool) -> None:
        super().__init__(0, echo=echo)
        self.desk = f"{client.url}/admin/"
        self._verbs = Verbs(replace(client, patience=0, timeout=5))
        self._agents: dict[str, tuple[str, StatusDisplay]] = {}
        self._for_people: list[Json] = []
        self._over_budget: set[str] = set()

    def add(self, name: str, does: str, slots: int) -> StatusDisplay:
        self._agents[name] = does, StatusDisplay(slots, within=self, label=name, echo=self._echo)
        return self._agents[name][1]

    @contextmanager
    def shown(self) -> Iterator[None]:
        ended = threading.Event()

        def keep_looking() -> None:
            self._look()
            while not ended.wait(REFRESH_SECONDS):
                self._look()

        thread = threading.Thread(target=keep_looking, daemon=True)
        with super().shown():
            thread.start()
            try:
                yield
            finally:
                ended.set()
                thread.join()
            self._look()

    def _look(self) -> None:
        with suppress(ClientError):  # the agents say so when the server is away
            asked = self._verbs.list_issues(waiting_for=("review", "merge", "question"), limit=100)
            found = [*self._verbs.status(20)["stuck"]["issues"], *asked]
            waiting = [each for each in found if each["waitingFor"] and each["waitingFor"]["userId"]]
            told = {(each["id"], each["waitingFor"]["since"]) for each in self._for_people}
            for issue in waiting:
                if (issue["id"], issue["waitingFor"]["since"]) not in told:
                    why = issue["waitingFor"]["summary"]
                    log.warning("%s needs a person: %s. %s", issue["identifier"], why, self._page(issue))
            self._for_people = waiting
            agents = self._verbs.client.get(f"/companies/{self._verbs.company_id}/agents")
            self._over_budget = {each["name"].casefold() for each in agents if each["overBudget"]}

    def _page(self, issue: Json) -> str:
        return f"{self.desk}reviews/issue/{issue['identifier']}/"

    def tally(self) -> str:
        self.endings = sum((display.endings for _, display in self._agents.values()), type(self.endings)())
        return super().tally()

    def _render(self) -> RenderableType:
        self._spinner.update(text=Text(one_line(f"The desk is at {self.desk}{self.tally()}"), "bold"))
        parts: list[RenderableType] = [
            Text(),
            self._spinner,
            table(("Agent", "Does", "Issue", "For", "Now"), self._rows()),
        ]
        if waiting := self._for_people:
            rows = (
                (each["identifier"], shorten(each["title"], 40), each["waitingFor"]["summary"])
                for each in waiting[:ROWS]
            )
            more = [Text(f"and {len(waiting) - ROWS} more", "dim")] if len(waiting) > ROWS else []
            parts += [Text("\nWaiting for a person", "bold yellow"), table(("Issue", "Title", "Why"), rows), *more]
        return Group(*parts)

    def _rows(self) -> Iterator[tuple[str, ...]]:
        for name, (does, display) in self._agents.items():
            jobs = list(display.jobs.values())
            for job in jobs:
                yield name, job.doing, job.issue["identifier"], str(job.elapsed), job.issue["title"]
            if not jobs:
                resting = "over its budget for today" if name.casefold() in self._over_budget else display.resting
                yield name, does, "", "", resting
