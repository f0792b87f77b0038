import json
import stat
import zipfile
from pathlib import Path

import pytest
from psycopg import sql

from tests.database import POSTGRESQL_15, require_program, scratch_postgres
from tests.live import LiveServer
from tests.server.cast import Cast, bearer, ok
from tracker.server import tables

pytestmark = pytest.mark.slow

STORED = sorted(Path(__file__).with_name("releases").glob("*.zip"))
READ_SECRET = "from reviews.models import Company; print(Company.objects.get(id={!r}).workspace_hook_secret)"


@pytest.fixture
def target():
    """A server that has not been started yet."""
    server = LiveServer("--no-jobs", "--workers", "1")
    yield server
    server.close()


@pytest.fixture(scope="module")
def taken(live_server_process, tmp_path_factory):
    """A backup of a running server, and what was in it."""
    cast = Cast(live_server_process)
    hook = ok(cast.admin.patch(cast.path, json={"workspaceHookUrl": "http://127.0.0.1:9/unused"}))
    run, report = cast.run(cast.agent()[1]), {"status": "succeeded", "usage": {"costUsd": 0.012345}}
    ok(cast.admin.post(f"/heartbeat-runs/{run['id']}/finish", json=report, headers=bearer(run["token"])))
    issue = cast.issue(title="Tabs\tquotes' \\N and ☃", description="Lines\r\n\\.\nend")
    file = tmp_path_factory.mktemp("backup") / "baton backup.zip"
    done = live_server_process.baton("backup", file)
    assert done.returncode == 0, done.stderr
    return {"file": file, "cast": cast, "issue": issue, "secret": hook["workspaceHookSecret"]}


def stored_rows(server, manifest):
    rows = {}
    with server.connect() as database, database.cursor() as cursor:
        for table, columns in manifest["columns"].items():
            query = sql.SQL("COPY {} ({}) TO STDOUT").format(
                sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns))
            )
            with cursor.copy(query) as copy:
                rows[table] = sorted(map(bytes, copy))
        assert tables.sequence_positions(cursor) == manifest["sequences"]
    return rows


def assert_refused(done, words):
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert words in done.stderr


def assert_restores(taken, target):
    done = target.baton("restore", taken["file"])
    assert done.returncode == 0, done.stderr
    target.start()
    with zipfile.ZipFile(taken["file"]) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        saved = {name: sorted(archive.open(f"tables/{name}.tsv")) for name in manifest["columns"]}
    assert stored_rows(target, manifest) == saved

    cast, admin = taken["cast"], target.client()
    assert target.credentials == cast.server.credentials
    assert taken["issue"].items() <= ok(admin.get(f"/issues/{taken['issue']['id']}")).items()
    assert ok(admin.post(f"{cast.path}/issues", json={"title": "Next"}))["issueNumber"] == 2
    assert taken["secret"] in target.baton("manage", "shell", "-c", READ_SECRET.format(cast.id)).stdout
    with target.connect() as database:
        assert database.execute("SELECT FROM pg_trigger WHERE tgenabled = 'D'").rowcount == 0


def rewritten(source, path, change):
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(path, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, change(name, original.read(name)))
    return path


def test_a_round_trip_keeps_every_row_login_and_secret_also_after_a_failed_try(taken, target, tmp_path):
    assert stat.S_IMODE(taken["file"].stat().st_mode) == 0o600
    broken = rewritten(taken["file"], tmp_path / "broken", lambda name, data: b"?\n" if "_issue.tsv" in name else data)
    assert_refused(target.baton("restore", broken), "no row was restored")
    assert_restores(taken, target)
    target.stop()
    assert_refused(target.baton("restore", taken["file"]), "already holds a Baton")


def test_a_backup_moves_the_embedded_database_to_postgresql_15(taken, target):
    with scratch_postgres(require_program(POSTGRESQL_15)) as external:
        target.env |= {"DATABASE_URL": external.url, "BATON_SECRET_KEY": "another key"}
        assert_refused(target.baton("restore", taken["file"]), "needs another secret key")
        target.env["BATON_SECRET_KEY_FALLBACKS"] = (taken["cast"].server.data / "secret-key").read_text()
        assert_restores(taken, target)
        target.stop()
    assert not target.postgres.cluster.exists()


def test_what_is_not_a_backup_is_refused_before_anything_is_created(target, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a backup")
    assert_refused(target.baton("restore", tmp_path / "notes.txt"), "is not a backup")
    assert_refused(target.baton("backup", tmp_path / "notes.txt"), "exists")
    assert_refused(target.baton("backup", tmp_path / "new.zip"), "no database")
    assert not target.data.exists()


@pytest.mark.parametrize("backup", STORED, ids=lambda path: path.stem)
def test_the_database_of_each_release_opens_with_the_current_migrations(target, backup):
    """With each release, add a `baton backup` of `baton demo --keep`. Its secrets are a scratch server's."""
    done = target.baton("restore", backup)
    assert done.returncode == 0, done.stderr
    admin = target.start().client()
    company = f"/companies/{target.credentials['companyId']}"
    issues = {issue["title"]: issue for issue in ok(admin.get(f"{company}/issues"))}
    decisions = ok(admin.get(f"/issues/{issues['Cache exchange rates']['id']}/decisions"))
    assert [decision["grounds"] for decision in decisions] == ["manager"]
    assert [decision["withdrawal"] for decision in decisions] == [None]
    assert ok(admin.post(f"{company}/issues", json={"title": "After the upgrade"}))["issueNumber"] > len(issues)
