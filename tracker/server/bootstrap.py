"""What every server-side command does first: open the data directory and the database, and load Django."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import django
import psycopg
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection, connections, transaction
from django.db.migrations.exceptions import MigrationSchemaMissing
from django.db.migrations.executor import MigrationExecutor

from tracker.server import env, first_schema
from tracker.server.data import DataDirectory
from tracker.server.errors import OperatorError, first_line
from tracker.server.postgres import EmbeddedPostgres

OLDEST_POSTGRESQL = 15
MAY_IDLE = "SET LOCAL idle_in_transaction_session_timeout = 0"
SCHEMA_LOCK = 0x6261746F6E  # "baton"


def select_settings(data: DataDirectory) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tracker.settings"
    os.environ["BATON_DATA_DIR"] = str(data.path)


@contextmanager
def opened(data: DataDirectory) -> Iterator[EmbeddedPostgres | None]:
    """Loads Django on a database that answers. Yields the embedded server, unless DATABASE_URL names another."""
    select_settings(data)
    data.create()
    django.setup()
    embedded = None if env.text("DATABASE_URL") else EmbeddedPostgres(data.path)
    with ExitStack() as stack:
        if embedded:
            stack.enter_context(embedded.running())
        stack.callback(connections.close_all)
        try:
            connection.ensure_connection()
        except OperationalError as error:
            raise OperatorError(f"Cannot reach the database: {first_line(error)}") from error
        _require_suitable(connection.connection.info)
        yield embedded


def _require_suitable(database: psycopg.ConnectionInfo) -> None:
    if (major := database.server_version // 10_000) < OLDEST_POSTGRESQL:
        raise OperatorError(f"Baton needs PostgreSQL {OLDEST_POSTGRESQL} or later, and the database runs {major}.")
    if (encoding := database.parameter_status("server_encoding")) != "UTF8":
        raise OperatorError(f"Baton needs a database created with ENCODING 'UTF8', and this one has {encoding}.")


@contextmanager
def schema_lock() -> Iterator[None]:
    """Makes servers that start together take turns. It belongs to a transaction, so it holds behind PgBouncer."""
    with closing(psycopg.connect(**connection.get_connection_params())) as holder:
        holder.execute(MAY_IDLE)
        holder.execute("SELECT pg_advisory_xact_lock(%s)", [SCHEMA_LOCK])
        try:
            yield
        except (DatabaseError, MigrationSchemaMissing) as error:
            raise OperatorError(f"The database refused a change to its schema: {first_line(error)}") from error


def migrate() -> None:
    executor = MigrationExecutor(connection)
    if set(executor.loader.applied_migrations) - set(executor.loader.disk_migrations):
        raise OperatorError("This database was migrated by a later release of Baton. Upgrade, or restore a backup.")
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with schema_lock():
            first_schema.create(executor.loader.disk_migrations)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def install(data: DataDirectory) -> None:
    """On a first start, creates a company and its admin. The login is on disk before they are committed."""
    from reviews.actions.installation import ensure_installed  # needs Django loaded

    with transaction.atomic():
        if not (admin := ensure_installed()):
            return
        login = {
            "username": admin.username,
            "password": admin.password,
            "token": admin.token,
            "userId": str(admin.user_id),
            "companyId": str(admin.company_id),
        }
        data.write_credentials(json.dumps(login, indent=2) + "\n")
