"""Backups: a zip file of every table's rows, from one snapshot.

The migrations rebuild the schema, so a backup loads into any supported PostgreSQL. pg_dump's output does not load
into an older server, and the way from the embedded database to a hosted one is often just that.
"""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import psycopg
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from psycopg import sql
from pydantic import BaseModel, ValidationError

from tracker.server import bootstrap, env, first_schema, tables
from tracker.server.data import DataDirectory, private_file
from tracker.server.errors import OperatorError, first_line

MANIFEST = "manifest.json"
CHUNK = 1 << 16
NOT_EMPTY = "This database already holds a Baton. Restore into a new --data directory, or an empty DATABASE_URL."


class Manifest(BaseModel):
    format: Literal[1] = 1
    release: str
    taken_at: datetime
    migrations: list[tuple[str, str]]
    columns: dict[str, list[str]]
    sequences: dict[str, int]
    secret_key_digest: str
    # Keys that the operator keeps in BATON_SECRET_KEY stay out of the backup.
    secret_keys: list[str]
    credentials: str | None


def write(data: DataDirectory, path: Path) -> int:
    """Returns the number of rows written. Safe while servers are running."""
    rows = 0
    with (
        private_file(path) as draft,
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        transaction.atomic(),
        connection.connection.cursor() as cursor,
    ):
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        cursor.execute(bootstrap.MAY_IDLE)
        manifest = _describe(data, cursor)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        for table, columns in manifest.columns.items():
            with (
                archive.open(_member(table), "w", force_zip64=True) as member,
                cursor.copy(_copy(table, columns, "TO STDOUT")) as copy,
            ):
                for row in copy:
                    member.write(row)
            rows += cursor.rowcount
    return rows


def _describe(data: DataDirectory, cursor: psycopg.Cursor[Any]) -> Manifest:
    if not (migrations := MigrationRecorder(connection).applied_migrations()):
        raise OperatorError("This database holds no Baton, so there is nothing to back up.")
    return Manifest(
        release=version("baton-tracker"),
        taken_at=cursor.execute("SELECT now()").fetchall()[0][0],
        migrations=sorted(migrations),
        columns=tables.stored_columns(cursor),
        sequences=tables.sequence_positions(cursor),
        secret_key_digest=_digest(settings.SECRET_KEY),
        secret_keys=[] if env.text("BATON_SECRET_KEY") else data.secret_keys(),
        credentials=data.credentials.read_text() if data.credentials.exists() else None,
    )


@contextmanager
def opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    try:
        with ZipFile(path) as archive:
            yield archive, Manifest.model_validate_json(archive.read(MANIFEST))
    except (BadZipFile, zlib.error, EOFError, KeyError, ValidationError) as error:
        raise OperatorError(f"{path} is damaged, or is not a backup that this release can read.") from error


def restore(data: DataDirectory, archive: ZipFile, manifest: Manifest) -> int:
    """Returns the number of rows loaded. They load in one transaction, so a failed restore can be tried again."""
    _require_secret_key(manifest)
    with bootstrap.schema_lock():
        _build_schema(manifest)
        try:
            with transaction.atomic(), connection.connection.cursor() as cursor:
                cursor.execute(bootstrap.MAY_IDLE)
                rows = _load(cursor, archive, manifest)
                _restore_files(data, manifest)
        except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError) as error:
            raise OperatorError(f"The backup does not load, and no row was restored: {first_line(error)}") from error
    bootstrap.migrate()
    return rows


def _brings_its_key(manifest: Manifest) -> bool:
    return bool(manifest.secret_keys) and not env.text("BATON_SECRET_KEY")


def _require_secret_key(manifest: Manifest) -> None:
    """Without its key, a backup's webhook secrets and forge tokens would be restored unreadable."""
    known = map(_digest, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])
    if _brings_its_key(manifest) or manifest.secret_key_digest in known:
        return
    where = f"under secret_keys in the backup's {MANIFEST}" if manifest.secret_keys else "its server's BATON_SECRET_KEY"
    raise OperatorError(
        f"The backup needs another secret key ({where}). Put it in BATON_SECRET_KEY or BATON_SECRET_KEY_FALLBACKS."
    )


def _build_schema(manifest: Manifest) -> None:
    """Applies exactly the migrations that the backup had."""
    loader, wanted = MigrationLoader(connection), set(manifest.migrations)
    if wanted - set(loader.disk_migrations):
        raise OperatorError(f"The backup is from a later release of Baton ({manifest.release}). Upgrade first.")
    if set(loader.applied_migrations) - wanted or _has_people():
        raise OperatorError(NOT_EMPTY)
    first_schema.create(wanted)
    executor = MigrationExecutor(connection)
    pending = executor.migration_plan(loader.graph.leaf_nodes())
    executor.migrate([], plan=[step for step in pending if (step[0].app_label, step[0].name) in wanted])


def _has_people() -> bool:
    if "reviews_person" not in connection.introspection.table_names():
        return False
    return bool(connection.connection.execute("SELECT FROM reviews_person LIMIT 1").rowcount)


def _load(cursor: psycopg.Cursor[Any], archive: ZipFile, manifest: Manifest) -> int:
    names = [sql.Identifier(table) for table in manifest.columns]
    rows = 0
    for name in names:  # triggers would write again what the backup already holds
        cursor.execute(sql.SQL("ALTER TABLE {} DISABLE TRIGGER USER").format(name))
    cursor.execute(sql.SQL("TRUNCATE {}").format(sql.SQL(", ").join(names)))  # migrations add a few rows
    for table, columns in manifest.columns.items():
        with archive.open(_member(table)) as member, cursor.copy(_copy(table, columns, "FROM STDIN")) as copy:
            while chunk := member.read(CHUNK):
                copy.write(chunk)
        rows += cursor.rowcount
    cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    for name in names:
        cursor.execute(sql.SQL("ALTER TABLE {0} ENABLE TRIGGER USER; ANALYZE {0}").format(name))
    for sequence, position in manifest.sequences.items():
        cursor.execute("SELECT setval(quote_ident(%s)::regclass, %s)", [sequence, position])
    return rows


def _restore_files(data: DataDirectory, manifest: Manifest) -> None:
    if _brings_its_key(manifest):
        data.write_secret_keys(list(dict.fromkeys([*manifest.secret_keys, *data.secret_keys()])))
    if manifest.credentials:
        data.write_credentials(manifest.credentials)


def _copy(table: str, columns: list[str], direction: Literal["TO STDOUT", "FROM STDIN"]) -> sql.Composed:
    column_list = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {}").format(sql.Identifier(table), column_list, sql.SQL(direction))


def _member(table: str) -> str:
    return f"tables/{table}.tsv"


def _digest(key: str) -> str:
    return hashlib.sha256(f"baton.backup:{key}".encode()).hexdigest()
