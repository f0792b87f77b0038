"""How long a sender waits for Baton to verify, store and answer a delivery.

    python -m benchmarks.webhook_reply

Exits with 1 if any answer takes more than a second.
"""

import random
import statistics
import sys

from rich.console import Console
from rich.progress import track
from rich.table import Table

from tests.live import LiveServer, eventually
from tests.webhooks.live_team import LiveTeam
from tests.webhooks.senders import GitHub

COUNTS_BY_SIZE = {25_000: 100, 1_000_000: 10, 25_000_000: 5}


def main() -> int:
    table, slowest = Table("Body", "Deliveries", "Median, ms", "Slowest, ms"), 0.0
    with LiveServer() as server, LiveTeam(server) as team:
        source = team.post(f"{team.url}/webhook-sources", provider="github", name="GitHub")
        waiting = f"/webhook-sources/{source['id']}/deliveries?result=waiting"
        for size, count in COUNTS_BY_SIZE.items():
            message = GitHub().comment("/approve")
            message.payload["padding"] = random.Random(size).randbytes(size // 2).hex()
            body, seconds = message.body, []
            for _ in track(range(count), f"{size:,} bytes", console=Console(stderr=True)):
                headers = GitHub().headers(message.event, body, source["secret"])
                reply = team.admin.post(server.url + source["path"], content=body, headers=headers)
                seconds.append(reply.raise_for_status().elapsed.total_seconds())
                eventually(lambda: not team.get(waiting))
            slowest = max(slowest, *seconds)
            figures = (statistics.median(seconds), max(seconds))
            table.add_row(f"{size / 1e6:g} MB", str(count), *(f"{1000 * figure:.0f}" for figure in figures))
    Console().print(table)
    return int(slowest > 1)


if __name__ == "__main__":
    sys.exit(main())
