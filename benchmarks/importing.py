"""Times `baton import` and `baton export` against a scratch server: `python -m benchmarks.importing [SIZE...]`.

Every issue has a text, labels, two comments, a parent and a blocker, and the blockers form one chain. A third are
closed. The company has a default policy, and another client creates issues in it meanwhile. Exits with 1 if an import
takes 6 ms an issue or more, which is a minute for 10,000, or if one of those creations fails.
"""

import argparse
import json
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from rich.console import Console
from rich.table import Table

from tests.live import BATON, LiveServer

SIZES = (10_000, 100_000)
LIMIT_SECONDS_EACH = 60 / 10_000
WORDS = [f"word{number}" for number in range(5_000)]


def line(number, size, chance):
    def text(words):
        return " ".join(chance.choices(WORDS, k=words))

    created = (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat()
    return {
        "_type": "baton.issue",
        "key": f"old-{number}",
        "externalId": f"OLD-{number}",
        "title": text(7),
        "description": text(80),
        "status": "todo" if number % 3 else "done",
        "labels": ["bug", f"area {number % 20}"],
        "parent": {"key": f"old-{(number - 1) // 10}"} if number else None,
        "blockedBy": [{"key": f"old-{number + 1}"}] if number + 1 < size else [],
        "creator": ["Someone"],
        "assignee": ["Dev"],
        "createdAt": created,
        "comments": [{"body": text(30), "author": [name], "createdAt": created} for name in ("Dev", "Someone")],
    }


def new_company(api):
    company = api.post("/companies", json={"name": "Importers"}).raise_for_status().json()["id"]
    path = f"/companies/{company}"
    _, qa = (api.post(f"{path}/agents", json={"name": name}).json()["id"] for name in ("Dev", "Qa"))
    stages = [{"type": "review", "participants": [{"type": "agent", "agentId": qa}]}] * 2
    api.patch(path, json={"defaultExecutionPolicy": {"stages": stages}}).raise_for_status()
    return company


def slowest_creation(api, company, stop):
    slowest = 0
    while not stop.wait(0.25):
        start = time.perf_counter()
        api.post(f"/companies/{company}/issues", json={"title": "Meanwhile"}).raise_for_status()
        slowest = max(slowest, time.perf_counter() - start)
    return slowest


def measure(server, api, company, *words):
    """Its seconds, those of the slowest creation meanwhile, and what it printed."""
    env = server.env | {"BATON_URL": server.url, "BATON_TOKEN": server.credentials["token"]}
    stop, start = threading.Event(), time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        slowest = thread.submit(slowest_creation, api, company, stop)
        try:
            printed = subprocess.check_output([*BATON, *words, "--company", company], env=env)
        finally:
            seconds = time.perf_counter() - start
            stop.set()
    return seconds, slowest.result(), printed


def main(sizes, quick):
    table, too_slow = Table("Issues", "Command", "Seconds", "Slowest other write"), False
    with LiveServer() as server, server.client() as api:
        for size in sizes:
            file, chance = server.scratch / "issues.jsonl", random.Random(size)
            file.write_text("".join(json.dumps(line(number, size, chance)) + "\n" for number in range(size)))
            first, second = new_company(api), new_company(api)
            for name, company, outcome, options in (
                ("import --dry-run", first, "created", ["--dry-run"]),
                ("import", first, "created", []),
                ("import, repeated", first, "unchanged", []),
                ("import --status todo", second, "created", ["--status", "todo"]),
            ):
                if quick and name != "import":
                    continue
                seconds, slowest, printed = measure(server, api, company, "import", file, "--json", *options)
                report = json.loads(printed)
                assert (report[outcome], report["problems"]) == (size, []), report
                table.add_row(f"{size:,}", name, f"{seconds:.1f}", f"{slowest:.2f}")
                too_slow |= seconds >= size * LIMIT_SECONDS_EACH
            seconds, slowest, printed = measure(server, api, first, "export")
            assert printed.count(b'"externalId": "OLD-') == size
            table.add_row(f"{size:,}", "export", f"{seconds:.1f}", f"{slowest:.2f}")
    Console().print(table)
    return too_slow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES)
    parser.add_argument("--quick", action="store_true", help="only the first import and the export")
    sys.exit(main(**vars(parser.parse_args())))
