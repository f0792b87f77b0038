"""Every use of what Django and psycopg do not document. When a new one breaks Baton, this is the module to mend."""

import select
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from functools import lru_cache
from inspect import getattr_static
from types import SimpleNamespace
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, OperationalError, connections
from django.db.backends.postgresql import base, operations
from django.db.backends.utils import CursorWrapper
from django.db.models import Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.expressions import DatabaseDefault
from django.db.models.fields.related_descriptors import ForeignKeyDeferredAttribute
from django.db.models.query_utils import DeferredAttribute
from django.db.models.signals import post_init, pre_init
from psycopg.pq import Format, TransactionStatus

from reviews.db import deadlines

STATEMENTS_KEPT = 300  # room for every statement of `reviews.db.sql`, in its variants
CANCEL_SECONDS = 0.2
# PostgreSQL would plan a statement that takes a list of ids anew each time.
_KEEP_PLANS = {"plan_cache_mode": "force_generic_plan"}
_TIMESTAMPTZ = psycopg.postgres.types["timestamptz"].oid
_SET = "SELECT set_config(name, value, %s) FROM unnest(%s::text[], %s::text[]) AS setting (name, value)"


class Connection(psycopg.Connection[Any]):
    """One that gives up on a database that does not answer. TCP cannot tell: a frozen process's kernel still does."""

    patience: float | None = None
    is_pooled = False

    def wait(self, gen: Any, *args: Any, timeout: float | None = None, **kwargs: Any) -> Any:
        if timeout is not None or self.patience is None:
            return super().wait(gen, *args, timeout=timeout, **kwargs)  # type: ignore[misc]
        try:
            return super().wait(gen, *args, timeout=self.patience, **kwargs)  # type: ignore[misc]
        except psycopg.OperationalError as error:
            if self.pgconn.transaction_status != TransactionStatus.ACTIVE:
                raise
            if self.is_pooled:  # outside a transaction, nothing else would stop the statement
                with suppress(psycopg.Error):
                    self.cancel_safe(timeout=CANCEL_SECONDS)
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer within {self.patience:g} s") from error

    def configure(self, settings: dict[str, str], *, local: bool) -> None:
        self.execute(_SET, [local, list(settings), list(settings.values())])


def _new_cursor(session: Connection) -> psycopg.Cursor[Any]:
    cursor = psycopg.Cursor(session)
    if session.info.timezone is UTC and (loader := psycopg.adapters.get_loader(_TIMESTAMPTZ, Format.TEXT)):
        cursor.adapters.register_loader(_TIMESTAMPTZ, loader)  # in C. Django's is in Python, and gives the same
    return cursor


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: str, params: Any) -> str:
        """For the query log. psycopg does not remember the text of a prepared statement."""
        return super().last_executed_query(cursor, sql, params) or sql


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's PostgreSQL backend, with deadlines. It also keeps statements ready, and has `before_commit`."""

    Database = SimpleNamespace(**vars(psycopg) | {"connect": Connection.connect})
    ops_class = DatabaseOperations
    _deadlines: deadlines.Deadlines | None = None
    _extension = 0.0  # in the current transaction

    def get_new_connection(self, conn_params: dict[str, Any]) -> Connection:
        self._deadlines = deadlines.current()
        connection: Connection = super().get_new_connection(conn_params)
        connection.patience = self._deadlines.answer if self._deadlines else None
        return connection

    def init_connection_state(self) -> None:
        session = self.connection
        session.prepared_max = STATEMENTS_KEPT
        self._kept_cursor = lru_cache(STATEMENTS_KEPT)(lambda _: _new_cursor(session))
        self._checks: list[tuple[int, Callable[[], None]]] = []  # each with the depth of its atomic block
        super().init_connection_state()
        # A pooler's sessions are not ours to change. It gives itself away by making up the process id.
        session.is_pooled = session.execute("SELECT pg_backend_pid()").fetchone() != (session.info.backend_pid,)
        if not session.is_pooled:
            keeps_plans = _KEEP_PLANS if session.prepare_threshold is not None else {}
            session.configure(keeps_plans | (self._deadlines.settings() if self._deadlines else {}), local=False)

    def _set_autocommit(self, autocommit: bool) -> None:
        """Runs as each transaction begins, and after it."""
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        self._extension = 0
        if self._deadlines and autocommit:
            self.connection.patience = self._deadlines.answer
        elif self._deadlines and self.connection.is_pooled:
            self.extend_deadlines(0)

    def extend_deadlines(self, seconds: float) -> None:
        if self._deadlines:
            self._extension += seconds
            extended = self._deadlines.extended(self._extension)
            try:
                with self.wrap_database_errors:
                    self.connection.configure(extended.settings(), local=True)
            except OperationalError:
                if not self.in_atomic_block:  # Django does not know yet that a transaction has begun
                    self.close()
                raise
            self.connection.patience = extended.answer

    def cursor_for(self, statement: str) -> CursorWrapper:
        """A cursor that binds on the server, and is this statement's own, so that its adapters are set up once."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        wrap: Callable[[Any], CursorWrapper] = self.make_debug_cursor if self.queries_logged else self.make_cursor
        return wrap(self._kept_cursor(statement))

    def close_if_health_check_failed(self) -> None:
        """Runs before each statement and transaction. Unlike `CONN_HEALTH_CHECKS`, it costs no round trip."""
        between_transactions = self.connection is not None and self.autocommit and not self.in_atomic_block
        if between_transactions and self._may_be_dead() and not self.is_usable():
            self.close()

    def validate_no_broken_transaction(self) -> None:
        """Django swallows the error of a failed rollback to a savepoint, and would blame the next statement for it."""
        if self.needs_rollback and self.connection.closed:
            raise OperationalError("the connection was lost during the transaction")
        super().validate_no_broken_transaction()

    def _may_be_dead(self) -> bool:
        if self.connection.closed:
            return True
        # An idle connection has nothing to read, unless the server has said goodbye.
        poller = select.poll()
        poller.register(self.connection.fileno(), select.POLLIN)
        return bool(poller.poll(0))

    def before_commit(self, check: Callable[[], None]) -> None:
        if self.in_atomic_block:
            self._checks.append((len(self.atomic_blocks), check))

    def commit(self) -> None:
        for check in self._take_checks():
            check()
        super().commit()

    def savepoint_commit(self, sid: str) -> None:
        for check in self._take_checks():
            check()
        super().savepoint_commit(sid)

    def rollback(self) -> None:
        self._take_checks()
        super().rollback()

    def savepoint_rollback(self, sid: str) -> None:
        self._take_checks()
        super().savepoint_rollback(sid)

    def _take_checks(self) -> list[Callable[[], None]]:
        """Those of the atomic block that is ending, which Django has already taken off its stack."""
        depth, checks = len(self.atomic_blocks), getattr(self, "_checks", [])
        self._checks = [(level, check) for level, check in checks if level <= depth]
        return [check for level, check in checks if level > depth]


def before_commit(check: Callable[[], None]) -> None:
    """Call `check` as the current atomic block ends well. If it raises a `DatabaseError`, the block is rolled back."""
    connection = connections[DEFAULT_DB_ALIAS]
    if isinstance(connection, DatabaseWrapper):
        connection.before_commit(check)


def extend_deadlines(seconds: float) -> None:
    """Give the current transaction this much longer for each statement, and between statements."""
    connection = connections[DEFAULT_DB_ALIAS]
    if isinstance(connection, DatabaseWrapper):
        connection.extend_deadlines(seconds)


def execute(statement: str, values: Any) -> psycopg.Cursor[Any]:
    """Run a statement, logged and with errors wrapped as Django's own are, and return the driver's cursor."""
    connection = connections[DEFAULT_DB_ALIAS]
    cursor = connection.cursor_for(statement) if isinstance(connection, DatabaseWrapper) else connection.cursor()
    cursor.execute(statement, values)
    driver_cursor: psycopg.Cursor[Any] = cursor.cursor
    return driver_cursor


def is_left_to_database(value: object) -> bool:
    """Whether this is what a new instance holds for a `db_default`."""
    return isinstance(value, DatabaseDefault)


def _builder(model: type[Model], names: Sequence[str]) -> Callable[[Sequence[Any]], Model]:
    """`from_db`. It skips the setters of `__init__`, which cost more than reading the row, if nobody could tell."""
    is_ordinary = all(
        getattr_static(model, method) is getattr_static(Model, method) for method in ("__init__", "from_db")
    ) and all(type(getattr(model, name)) in (DeferredAttribute, ForeignKeyDeferredAttribute) for name in names)

    def build(values: Sequence[Any]) -> Model:
        if not is_ordinary or pre_init.receivers or post_init.receivers:
            return model.from_db(DEFAULT_DB_ALIAS, names, values)
        instance, state = model.__new__(model), ModelState()
        state.db, state.adding = DEFAULT_DB_ALIAS, False
        vars(instance).update(zip(names, values, strict=True), _state=state)
        return instance

    return build


class CompiledQuery:
    """A queryset's SQL, and what turns its rows into the values and instances that the queryset would give."""

    def __init__(self, queryset: QuerySet[Any, Any]) -> None:
        connection: Any = connections[DEFAULT_DB_ALIAS]
        self._compiler: Any = queryset.query.get_compiler(connection=connection)
        # Constants go into the text, so that a kept plan can still use partial indexes.
        self.text: str = connection.ops.compose_sql(*self._compiler.as_sql())
        self._converters = self._compiler.get_converters([selected[0] for selected in self._compiler.select])

    def convert(self, rows: list[Any]) -> list[Any]:
        """Apply each field's `from_db_value`."""
        return list(map(tuple, self._compiler.apply_converters(rows, self._converters))) if self._converters else rows

    def loader(self) -> Callable[[Sequence[Any]], Any]:
        """From a converted row to its instance, with what `select_related` and `annotate` add."""
        load, annotations = self._loader(self._compiler.klass_info), self._compiler.annotation_col_map.items()

        def load_with_annotations(row: Sequence[Any]) -> Any:
            instance = load(row)
            for name, position in annotations:
                setattr(instance, name, row[position])
            return instance

        return load_with_annotations

    def _loader(self, selection: dict[str, Any]) -> Callable[[Sequence[Any]], Model | None]:
        model, positions = selection["model"], selection["select_fields"]
        own = slice(positions[0], positions[-1] + 1)
        names = [selected[0].target.attname for selected in self._compiler.select[own]]
        key = positions[0] + names.index(model._meta.pk.attname)
        relations, build = list(self._relations(selection)), _builder(model, names)

        def load(row: Sequence[Any]) -> Model | None:
            if row[key] is None:  # an outer join found nothing
                return None
            instance = build(row[own])
            for load_related, link, link_back in relations:
                link(instance, related := load_related(row))
                if related is not None:
                    link_back(related, instance)
            return instance

        return load

    def _relations(self, selection: dict[str, Any]) -> Iterator[tuple[Any, Any, Any]]:
        for related in selection.get("related_klass_infos", []):
            yield self._loader(related), related["local_setter"], related["remote_setter"]
