"""Following a company's events."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tracker.client.errors import Unreachable
from tracker.client.http import Client, Json

WAIT_SECONDS = 20
PAUSE_SECONDS = 1


@dataclass
class Feed:
    """A company's events, or only those about one issue. `tell` hears when the server goes away and comes back."""

    client: Client
    company_id: str
    issue_id: str | None = None
    tell: Callable[[str], None] = lambda news: None

    def latest(self, count: int = 0) -> tuple[list[Json], int]:
        """The last events, oldest first, and the cursor from which to follow."""
        path = f"/companies/{self.company_id}/activity"
        end = next((event["cursor"] for event in self.client.get(path, withCursor="true", limit=1)), 0)
        events = self.client.get(path, withCursor="true", entityId=self.issue_id, limit=count) if count else []
        return [event for event in reversed(events) if event["cursor"] <= end], end

    def follow(self, after: int) -> Iterator[Json]:
        """Each event after the cursor, once and in order, for ever."""
        while True:
            for event in self.get(f"/companies/{self.company_id}/events", after=after, waitSeconds=WAIT_SECONDS):
                after = event["cursor"]
                if self.issue_id in (None, event["entityId"]):
                    yield event

    def get(self, path: str, **query: object) -> Any:
        """A read that waits for the server, however long that is away."""
        client, is_away = replace(self.client, patience=0, timeout=WAIT_SECONDS + 15), False
        while True:
            try:
                if is_away:  # a long poll would keep the news for as long as it waits
                    client.get("/me")
                    self.tell("The server is back.")
                    is_away = False
                return client.get(path, **query)
            except Unreachable as error:
                if not is_away:
                    self.tell(f"The server at {client.url} is away. Waiting for it; no event will be lost.")
                is_away = True
                time.sleep(max(PAUSE_SECONDS, error.retry_after))
