"""Times the migrations of a database of format version 1: `python -m benchmarks.upgrade [ISSUES]`.

Each issue has 400 characters and a comment of 200, with names and paths that search has to take apart.
"""

import sys
import time

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from benchmarks.scratch import django_on_scratch_database
from tracker.server import bootstrap

FORMAT_1 = ("reviews", "0008")


def text(number, length):
    sentence = f"OrderService{number} retries the payment in src/billing/tax_{number % 500}.py when it times out. "
    return (sentence * 10)[:length]


def fill(apps, total):
    issue, comment = (apps.get_model("reviews", name) for name in ("Issue", "Comment"))
    company = apps.get_model("reviews", "Company").objects.create(name="Acme", issue_prefix="ACME")
    issues = [
        issue(company=company, number=n, identifier=f"ACME-{n}", title=f"Retry {n}", description=text(n, 400))
        for n in range(1, total + 1)
    ]
    issue.objects.bulk_create(issues, batch_size=500)
    comment.objects.bulk_create((comment(issue=i, body=text(i.number, 200)) for i in issues), batch_size=500)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def main(total=100_000):
    with django_on_scratch_database():
        call_command("migrate", *FORMAT_1, verbosity=0)
        loader = MigrationLoader(connection)
        fill(loader.project_state(list(loader.applied_migrations)).apps, total)
        print(f"Migrating {total:,} issues", flush=True)
        began = time.perf_counter()
        bootstrap.migrate()
        print(f"{time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
