"""Cancels subtrees of up to 10,000 issues that have no workspaces: `python -m benchmarks.cascade`.

Each call goes through the API, in this process, to a scratch PostgreSQL with fsync on. In each tree, 2% of the issues
are held by live runs and 2% are under review. Exits with 1 if the cancel's queries grow with the tree, or if it takes
5 s or more.
"""

import sys
import time

from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext, setup_test_environment
from rich.console import Console
from rich.progress import track
from rich.table import Table

from benchmarks.scratch import django_on_scratch_database

SIZES = (100, 1_000, 10_000)
CHILDREN = 10
LIMIT_SECONDS = 5


def plant(size):
    """A team, and the root of its tree. The plain issues are copied from the root, which is quicker than the API."""
    from reviews.models import CheckoutLock, Issue, IssueCounter
    from tests.cast import Team

    team, busy = Team(), size // 50
    root = team.issue()
    fields = Issue.objects.values().get(id=root)
    ids, issues = [fields.pop("id")], []
    for number in range(2, size - 2 * busy + 1):
        own = {"number": number, "identifier": f"{team.company.issue_prefix}-{number}"}
        issues.append(Issue(**fields | own | {"parent_id": ids[(number - 2) // CHILDREN]}))
        ids.append(issues[-1].id)
    Issue.objects.bulk_create(issues, batch_size=1000)
    CheckoutLock.objects.bulk_create(CheckoutLock(issue=issue) for issue in issues)
    IssueCounter.objects.filter(company=team.company).update(last_number=F("last_number") + len(issues))
    for parent in track(ids[-busy:], f"Planting {size:,} issues", transient=True):
        team.dev.take(team.issue(parentId=parent), leaseSeconds=3600)
        team.review(parentId=parent)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return team, root


def measure(team, root, mode, size):
    with CaptureQueriesContext(connection) as queries:
        start = time.perf_counter()
        reply = team.admin.post(f"/issues/{root}/tree-holds", mode=mode).json()
        seconds = time.perf_counter() - start
    assert (reply["hold"]["status"], reply["preview"]["totals"]["affectedIssues"]) == ("applied", size), reply
    return seconds, len(queries)


def main():
    table, cancels = Table("Issues", "Mode", "Seconds", "Queries"), []
    for size in SIZES:
        team, root = plant(size)
        for mode in ("cancel", "restore", "pause", "resume"):
            seconds, queries = measure(team, root, mode, size)
            table.add_row(f"{size:,}", mode, f"{seconds:.2f}", str(queries))
            if mode == "cancel":
                cancels.append((seconds, queries))
    Console().print(table)
    return len({queries for _, queries in cancels}) > 1 or max(cancels)[0] >= LIMIT_SECONDS


if __name__ == "__main__":
    with django_on_scratch_database():
        setup_test_environment()
        sys.exit(main())
