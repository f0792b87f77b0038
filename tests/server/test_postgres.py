import select
import stat
import subprocess
import sys

import psycopg
import pytest
from django.db import DatabaseError, OperationalError, connection, transaction
from procrastinate.contrib.django import app
from procrastinate.exceptions import ConnectorException

from reviews.db import sql
from tests.live import is_gone
from tracker.server.errors import OperatorError
from tracker.server.outages import DatabaseAwayMiddleware
from tracker.server.postgres import NOT_DURABLE, EmbeddedPostgres


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Private, too long for a socket's path, and with a space and a quote in its name."""
    path = tmp_path_factory.mktemp("private") / ("it's a long name, " * 8).strip()
    path.mkdir(mode=0o700)
    with EmbeddedPostgres(path, settings=NOT_DURABLE).running():
        pass
    return path


def show(postgres, setting):
    with psycopg.connect(postgres.url) as session:
        return session.execute(f"SHOW {setting}").fetchone()[0]


def test_it_serves_a_private_socket_only_and_opens_up_no_directory(data):
    postgres = EmbeddedPostgres(data)
    with postgres.running():
        assert (show(postgres, "listen_addresses"), show(postgres, "fsync")) == ("", "on")
        assert postgres.postmaster().uids().real != 0
        assert [stat.S_IMODE(path.stat().st_mode) for path in (data, data.parent, postgres.runtime)] == [0o700] * 3
    assert not postgres.runtime.exists()


def test_the_last_to_leave_stops_it(data):
    first, second = EmbeddedPostgres(data).running(), EmbeddedPostgres(data)
    first.__enter__()
    with second.running():
        process = second.postmaster()
        first.__exit__(None, None, None)
        assert show(second, "port")
    assert is_gone(process)


def test_a_stranger_with_the_recorded_pid_is_left_alone(data):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        (data / "postgres/postmaster.pid").write_text(f"{stranger.pid}\n" + "\n" * 6 + "ready\n")
        postgres = EmbeddedPostgres(data)
        with postgres.running():
            assert show(postgres, "port")
        assert stranger.poll() is None
        stranger.kill()


def test_a_cluster_in_use_under_another_path_is_left_alone(data, monkeypatch):
    monkeypatch.setattr("tracker.server.postgres.RELEASE_SECONDS", 0)
    postgres, elsewhere = EmbeddedPostgres(data), data.with_name("elsewhere")
    elsewhere.symlink_to(data)
    with postgres.running():
        with pytest.raises(OperatorError, match="in use under another path"), EmbeddedPostgres(elsewhere).running():
            pass
        assert postgres.postmaster()


def test_a_cluster_of_another_major_version_is_refused(tmp_path):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres/PG_VERSION").write_text("16\n")
    with pytest.raises(OperatorError, match="needs PostgreSQL 16, not 18"), EmbeddedPostgres(tmp_path).running():
        pass


def test_a_failed_start_quotes_the_log(data):
    postgres = EmbeddedPostgres(data, settings=["no_such_setting=1"])
    with pytest.raises(OperatorError, match=r"did not start.*no_such_setting"), postgres.running():
        pass


def end_session():
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [connection.connection.info.backend_pid])


def backend_pid():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0]


@pytest.mark.django_db(transaction=True)
def test_a_connection_lasts_until_the_server_ends_it_and_is_then_replaced_unnoticed():
    before = backend_pid()
    assert backend_pid() == before
    end_session()
    with transaction.atomic():
        assert backend_pid() != before


@pytest.mark.django_db(transaction=True)
def test_a_kept_cursor_goes_with_its_connection():
    before = sql.rows("SELECT pg_backend_pid()")
    end_session()
    assert before != sql.rows("SELECT pg_backend_pid()") == [(backend_pid(),)]


@pytest.mark.django_db(transaction=True)
def test_a_connection_is_never_replaced_inside_a_transaction():
    def interrupted():
        backend_pid()
        end_session()
        backend_pid()

    with pytest.raises(OperationalError):
        transaction.atomic(interrupted)()
    assert backend_pid()


def lose_the_database_while_queueing_a_job():
    end_session()
    app.configure_task("probe").defer()


def idle_too_long():
    connection.cursor().execute("SET LOCAL idle_in_transaction_session_timeout = 1")
    assert select.select([connection.connection.fileno()], [], [], 30)[0]
    backend_pid()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("mishap", [lose_the_database_while_queueing_a_job, idle_too_long])
def test_a_lost_session_is_a_503_however_its_error_is_wrapped(rf, mishap):
    with pytest.raises((DatabaseError, ConnectorException)) as caught, transaction.atomic():
        mishap()
    answer = DatabaseAwayMiddleware(print).process_exception
    response = answer(rf.post("/api/companies"), caught.value)
    assert (response.status_code, response["Retry-After"]) == (503, "1")
    assert answer(rf.post("/api/companies"), ValueError("a bug")) is None
