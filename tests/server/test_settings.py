import json
import logging
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.database import scratch_postgres
from tests.live import BATON, clean_environment, free_port
from tracker.cli.main import COMMANDS, main
from tracker.server import env
from tracker.server.data import DataDirectory
from tracker.server.database_url import connection_from
from tracker.server.errors import OperatorError
from tracker.server.logs import JsonFormatter
from tracker.server.proxy import client_address

MANAGE = Path(__file__).parents[2] / "manage.py"


def manage(*arguments, **variables):
    environment = {**clean_environment(), **variables}
    return subprocess.run([sys.executable, MANAGE, *arguments], env=environment, capture_output=True, text=True)


def test_an_https_address_passes_the_deployment_checks_and_checking_creates_nothing(tmp_path):
    arguments = ["check", "--deploy", "--tag", "security", "--fail-level", "WARNING"]
    done = manage(*arguments, BATON_PUBLIC_URL="https://baton.example", BATON_DATA_DIR=str(tmp_path / "data"))
    assert done.returncode == 0, done.stderr
    assert "no issues (0 silenced)" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_bad_setting_is_one_line_that_names_it(tmp_path):
    done = manage("migrate", BATON_RATE_LIMIT="fast", BATON_DATA_DIR=str(tmp_path))
    assert (done.returncode, done.stderr) == (
        1,
        "Error: BATON_RATE_LIMIT must be a whole number from 1 up, not 'fast'.\n",
    )


def test_an_unreachable_database_is_one_line_without_the_password(tmp_path):
    done = manage(
        "migrate", DATABASE_URL=f"postgresql://me:hunter2@/baton?host={tmp_path}", BATON_DATA_DIR=str(tmp_path)
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot reach the database") and done.stderr.count("\n") == 1
    assert "hunter2" not in done.stderr


@pytest.fixture(scope="module")
def external():
    with scratch_postgres() as postgres, psycopg.connect(postgres.url, autocommit=True) as session:
        session.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0")
        session.execute("CREATE DATABASE unowned")
        session.execute("CREATE USER guest")
        session.execute("CREATE TABLE django_migrations AS SELECT 1 id, 'reviews' app, '9999_x' name, now() applied")
        yield postgres.url


@pytest.mark.parametrize(
    ("database", "cause"),
    [
        ("dbname=latin", "UTF8"),
        ("dbname=unowned&user=guest", "permission denied"),
        ("dbname=postgres", "later release"),
    ],
)
def test_an_unsuitable_database_is_refused_in_one_line(external, tmp_path, database, cause):
    command = [*BATON, "serve", "--data", tmp_path, "--port", str(free_port())]
    environment = {**clean_environment(), "DATABASE_URL": f"{external}&{database}"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and cause in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (connection_from, "mysql://me:hunter2@host/baton"),
        (connection_from, "postgresql://me:hunter2@host"),
        (lambda name: env.origin(name, ""), "baton.example"),
        (lambda name: env.origin(name, ""), "https://baton.example/tracker"),
        (lambda name: env.origin(name, ""), "https://baton.example:port"),
        (lambda name: env.seconds(name, 5), "nan"),
        (lambda name: env.seconds(name, 5), "-1"),
        (lambda name: env.switch(name, default=True), "maybe"),
        (lambda name: env.choice(name, "none", "tls"), "ssl"),
    ],
)
def test_bad_values_are_refused_by_name(monkeypatch, read, value):
    monkeypatch.setenv("SETTING", value)
    with pytest.raises(OperatorError, match=r"^SETTING must") as refusal:
        read("SETTING")
    assert "hunter2" not in refusal.value.message


def test_a_database_url_may_name_a_primary_and_a_standby(monkeypatch):
    monkeypatch.setenv("URL", "postgres://me:p%40ss@one:5432,two:5433/baton?target_session_attrs=read-write")
    wanted = {"host": "one,two", "port": "5432,5433", "password": "p@ss", "target_session_attrs": "read-write"}
    assert wanted.items() <= connection_from("URL").items()


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "10.0.0.1, 10.0.0.2", "10.0.0.3"),
        (1, "10.0.0.1, 10.0.0.2", "10.0.0.2"),
        (2, "10.0.0.1, 10.0.0.2", "10.0.0.1"),
        (5, "10.0.0.1, 10.0.0.2", "10.0.0.1"),
        (1, "10.0.0.2:51234", "10.0.0.2"),
        (1, "[2001:db8::1]:51234", "2001:db8::1"),
        (1, "2001:DB8::1", "2001:db8::1"),
        (1, "fe80::1%eth0", "fe80::1"),
        *((1, odd, "10.0.0.3") for odd in ("unknown", "[", ":", "10.0.0.2/8", "_hidden:1")),
    ],
)
def test_only_as_many_forwarded_addresses_are_believed_as_there_are_proxies(rf, settings, proxies, forwarded, address):
    settings.BATON_PROXY_COUNT = proxies
    assert client_address(rf.get("/", REMOTE_ADDR="10.0.0.3", HTTP_X_FORWARDED_FOR=forwarded)) == address


@pytest.mark.parametrize(
    "text",
    ["Bearer hunter2", "postgresql://me:hunter2@host/db", "whsec_hunter2", "baton_run_hunter2", "password=hunter2"],
)
def test_a_logged_exception_is_one_line_of_json_with_secrets_redacted(text):
    error = ValueError(f"bad\n{text} \ud800")
    record = logging.makeLogRecord({"msg": text, "levelname": "ERROR", "exc_info": (ValueError, error, None)})
    line = JsonFormatter().format(record)
    assert "\n" not in line and "hunter2" not in line
    assert "[redacted]" in json.loads(line)["exception"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists(name):
    assert main.get_command(None, name).name == name


def test_help_and_client_commands_do_not_load_django():
    script = """
import sys
from tracker.cli.main import main
for words in [], ["issue"], ["inbox"], ["agent"], ["run"], ["work"]:
    main([*words, "--help"], standalone_mode=False)
sys.exit("django" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_login_of_an_earlier_database_is_overwritten(tmp_path):
    data = DataDirectory(tmp_path)
    for login in "first", "second", "second", "third":
        data.write_credentials(login)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "credentials.previous.json": "first",
        "credentials.previous1.json": "second",
        "credentials.json": "third",
    }
