"""The limits that a server sets on its own connections, straight to PostgreSQL and through PgBouncer."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from threading import Event

import psutil
import psycopg
import pytest
from django.db import DatabaseError, OperationalError, connection, connections, transaction
from psycopg.errors import LockNotAvailable, QueryCanceled

from reviews import db
from reviews.db import deadlines, internals, sql
from reviews.db.deadlines import Deadlines
from reviews.models import Comment
from tests.live import eventually
from tests.server.pooler import pooler
from tracker.server.outages import outage

pytestmark = pytest.mark.django_db(transaction=True)

LONG = 60


@pytest.fixture
def outsider():
    with closing(psycopg.connect(**connection.get_connection_params(), autocommit=True)) as session:
        yield session


@pytest.fixture(params=["direct", pytest.param("pooled", marks=pytest.mark.slow)])
def limit(request, outsider):
    """`limit(lock=0.1)` gives this thread a new connection with that deadline."""
    usual, settings = connections["default"], connection.settings_dict.copy()
    with ExitStack() as stack:
        if request.param == "pooled":
            pooled = stack.enter_context(pooler(connection.get_connection_params()))
            settings |= {"HOST": pooled["host"], "PORT": pooled["port"], "NAME": pooled["dbname"]}
            settings["OPTIONS"] = {"prepare_threshold": None}

        def connect(lock=LONG, statement=LONG, idle=LONG):
            deadlines.set_for_process(Deadlines(lock, statement, idle))
            connections["default"] = stack.enter_context(closing(type(usual)(settings)))

        yield connect
    deadlines.set_for_process(None)
    connections["default"] = usual


def test_a_lock_is_not_waited_for_past_its_deadline(limit, outsider):
    limit(lock=0.05, statement=5)
    with outsider.transaction():
        outsider.execute("SELECT pg_advisory_xact_lock(hashtextextended('name', 0))")
        with pytest.raises(OperationalError) as failure, transaction.atomic():
            db.lock_names("name")
    assert isinstance(failure.value.__cause__, LockNotAvailable)


def test_a_slow_statement_is_stopped_in_and_out_of_a_transaction(limit, outsider):
    limit(statement=0.2)
    with pytest.raises(OperationalError) as failure, transaction.atomic():
        sql.execute("SELECT pg_sleep(5)")
    assert isinstance(failure.value.__cause__, QueryCanceled)
    with pytest.raises(OperationalError):
        sql.execute("SELECT pg_sleep(50)")
    eventually(lambda: not outsider.execute("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'").rowcount, 10)
    assert db.now()


def test_a_frozen_server_loses_its_locks_and_commits_nothing(limit, outsider):
    limit(idle=0.3)

    def freeze_holding_a_lock():
        db.lock_names("name")
        outsider.execute("SET lock_timeout = '5s'")
        outsider.execute("SELECT pg_advisory_xact_lock(hashtextextended('name', 0))")

    with pytest.raises(DatabaseError) as failure:
        transaction.atomic(freeze_holding_a_lock)()
    assert outage(failure.value)
    assert db.now()


def test_a_frozen_database_is_given_up_on_and_the_next_call_connects_again(limit):
    limit(statement=0.2)

    def freeze_and_ask():
        ((pid,),) = sql.rows("SELECT pg_backend_pid()")
        backend = psutil.Process(pid)
        assert backend.name() == "postgres"
        backend.suspend()
        stack.callback(backend.resume)
        db.now()

    with ExitStack() as stack:
        with pytest.raises(OperationalError, match=r"no answer within 0\.7 s"):
            transaction.atomic(freeze_and_ask)()
        assert db.now()


def test_a_long_operation_may_ask_for_more_until_its_transaction_ends(limit):
    limit(statement=0.2, idle=0.2)
    with transaction.atomic():
        internals.extend_deadlines(LONG)
        time.sleep(0.3)
        sql.execute("SELECT pg_sleep(0.8)")
    with pytest.raises(OperationalError), transaction.atomic():
        sql.execute("SELECT pg_sleep(5)")


def test_a_short_wait_for_one_lock_does_not_outlast_its_block(limit):
    limit(lock=7)
    with transaction.atomic():
        with db.waiting_for_locks(0.1):
            assert sql.rows("SHOW lock_timeout") == [("100ms",)]
        assert sql.rows("SHOW lock_timeout") == [("7s",)]


@contextmanager
def holding(watcher, issue, *, for_waits=1, is_working=True, is_baton=True):
    """Keeps the issue's row until that many waits for it have timed out, and one more has begun."""
    ((name,),) = sql.rows("SHOW application_name")
    holder = psycopg.connect(
        watcher.info.dsn, password=watcher.info.password, application_name=name if is_baton else "psql"
    )
    blocked = "SELECT xact_start FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
    over, waits = Event(), set()

    def watch():
        while len(waits) <= for_waits and not over.wait(0.02):
            waits.update(watcher.execute(blocked, [holder.info.backend_pid]))
            if is_working:
                holder.execute("SELECT")
        holder.commit()

    with holder, ThreadPoolExecutor(1) as threads:
        holder.execute("SELECT FROM reviews_issue WHERE id = %s FOR UPDATE", [issue])
        watching = threads.submit(watch)
        try:
            yield
        finally:
            over.set()
        watching.result()


@pytest.mark.parametrize("deadline", ["lock", "statement"])
def test_a_write_waits_again_for_a_holder_that_is_only_slow(racing_team, limit, outsider, deadline):
    issue = racing_team.issue()
    limit(**{deadline: 2})
    with holding(outsider, issue):
        reply = racing_team.admin.say(issue, "Hello", idempotencyKey="once")
    assert (reply.status_code, [comment.body for comment in Comment.objects.all()]) == (201, ["Hello"])


@pytest.mark.parametrize(
    ("holder", "sent"),
    [
        pytest.param({"is_working": False}, {"idempotencyKey": "once"}, id="silent"),
        pytest.param({"is_baton": False}, {"idempotencyKey": "once"}, id="foreign"),
        pytest.param({"for_waits": 2}, {"idempotencyKey": "once"}, id="endless"),
        pytest.param({}, {}, id="keyless"),
    ],
)
def test_any_other_wait_is_the_last(racing_team, limit, outsider, holder, sent):
    issue = racing_team.issue()
    limit(lock=0.6)
    with holding(outsider, issue, **holder):
        reply = racing_team.admin.say(issue, "Hello", **sent)
    assert (reply.status_code, reply.json()["details"], Comment.objects.count()) == (503, {"cause": "locked"}, 0)
