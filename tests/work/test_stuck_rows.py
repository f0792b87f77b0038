"""claim-next and the sweep pass over rows that stay locked."""

import threading
from contextlib import closing, contextmanager
from functools import partial

import psycopg
from django.db import connection

from reviews.actions import checkout, sweep
from reviews.core import issue_write
from reviews.models import CheckoutLock
from tests.cast import Team, ok, race


@contextmanager
def held(table, *ids):
    with closing(psycopg.connect(**connection.get_connection_params())) as outsider:
        outsider.execute("SET idle_in_transaction_session_timeout = '10s'")  # so that a test that waits, fails
        outsider.execute(f"SELECT FROM reviews_{table} WHERE id = ANY(%s::uuid[]) FOR UPDATE", [list(ids)])
        yield
        outsider.execute("SELECT")


def test_claim_next_finds_work_behind_a_page_of_stuck_rows(racing_team, monkeypatch):
    monkeypatch.setattr(checkout, "PATIENCE_SECONDS", 0.01)
    *stuck, free = [racing_team.issue() for _ in range(22)]
    run = racing_team.dev.run()
    with held("issue", *stuck):
        assert ok(run.claim_next())["id"] == free
        nothing = run.send("POST", "/agents/me/claim-next", {"waitSeconds": 60}, Idempotency_Key="once")
    assert (nothing.status_code, nothing.wait.retry) == (204, 2)
    assert ok(run.claim_next())["id"] == stuck[0]


def test_the_sweep_passes_over_stuck_rows_and_comes_back(racing_team):
    issues = [racing_team.issue() for _ in range(3)]
    runs = [racing_team.dev.take(issue) for issue in issues]
    for run in runs:
        run.lapse()

    def still_held():
        return {str(id) for id in CheckoutLock.objects.exclude(run=None).values_list("issue_id", flat=True)}

    with held("issue", issues[0]), held("run", runs[1].id):
        sweep.sweep()
    assert [run.row.status for run in runs] == ["timed_out", "running", "timed_out"]
    assert still_held() == set(issues[:2])
    sweep.sweep()
    assert still_held() == set()


def test_a_write_that_is_stuck_reading_its_stages_holds_up_no_other(racing_team, monkeypatch):
    both_read, read = threading.Barrier(2, timeout=5), issue_write.stages_of
    issues = [racing_team.issue() for _ in range(2)]
    submissions = [partial(racing_team.dev.take(issue).submit, issue) for issue in issues]
    monkeypatch.setattr(issue_write, "stages_of", lambda rows: (both_read.wait(), read(rows))[1])
    assert [ok(reply)["status"] for reply in race(*submissions)] == ["done", "done"]


def test_one_companys_many_lapses_do_not_fill_the_round(team, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH", 2)
    for _ in range(5):
        team.dev.take(team.issue()).lapse()
    other = Team()
    other.dev.take(issue := other.issue()).lapse()
    sweep.free_dead_locks()
    assert "issue.lock_reaped" in other.actions(issue)
