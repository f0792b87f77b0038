"""Statements for the hot paths, built once.

Building a queryset and compiling it costs several times what PostgreSQL takes to answer it. These helpers do that work
on first use only, and bind their values on the server, so that PostgreSQL can keep the plan too where the connection's
`prepare_threshold` allows it. Everything off the hot paths uses the ORM as usual.
"""

import inspect
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS
from django.db.models import NOT_PROVIDED, BooleanField, Expression, F, Func, Model, QuerySet, UUIDField
from django.db.transaction import TransactionManagementError
from django.utils.functional import cached_property

from reviews.db import internals
from reviews.db.columns import as_json

Row = TypeVar("Row", bound=Model)
Values = Sequence[Any] | Mapping[str, Any]


def _executed(statement: str, values: Values) -> Any:
    # psycopg keeps a cursor's adapters only for the very same string object.
    return internals.execute(sys.intern(statement), values)


def rows(statement: str, values: Values = ()) -> list[Any]:
    cursor = _executed(statement, values)
    found: list[Any] = cursor.fetchall()
    cursor.pgresult.clear()  # the cursor is kept, but its rows need not be
    return found


def execute(statement: str, values: Values = ()) -> int:
    """Returns the number of rows changed."""
    return int(_executed(statement, values).rowcount)


class Batch:
    """Writes that go to the server as one statement. The atomic block that made it does not commit until it is sent.

    They see neither each other nor an order, so no two may touch one row. Nothing reads them until they are sent.
    A write that only the ORM can make goes through it at once, after those that wait.
    """

    def __init__(self) -> None:
        self._statements: list[str] = []
        self._values: list[Any] = []
        self._is_closed = False
        internals.before_commit(self._close)

    def _close(self) -> None:
        self._is_closed = True
        if self._statements:
            raise TransactionManagementError(f"A batch was never sent. It begins: {self._statements[0][:60]}")

    def execute(self, statement: str, values: Sequence[Any]) -> None:
        if self._is_closed:
            raise TransactionManagementError("This batch's transaction has ended, so nothing would send it.")
        self._statements.append(statement)
        self._values += values

    def insert(self, new: Sequence[Model]) -> None:
        """`bulk_create`, for rows of one model. A `db_default` is read back on first use."""
        _add_insertion(self, new)

    def update(self, row: Model, columns: Sequence[str]) -> None:
        """`save(update_fields=columns)`, with no signals."""
        if (values := as_json([row], columns)) is None:
            self.send()
            row.save(update_fields=columns)
            return
        table, names = row._meta.db_table, _quoted(columns)
        source = f"SELECT {names} FROM json_populate_recordset(NULL::{table}, %s) LIMIT 1"
        self.execute(f'UPDATE {table} SET ({names}) = ({source}) WHERE "{row._meta.pk.column}" = %s', [values, row.pk])

    def send(self, returning: str = "") -> list[Any]:
        """Returns these columns of the rows that the last write changed."""
        if not self._statements:
            return []
        (*earlier, statement), values = self._statements, self._values
        self._statements, self._values = [], []
        if earlier:
            statement = f"WITH {', '.join(f'write{n} AS ({each})' for n, each in enumerate(earlier))} {statement}"
        if returning:
            return rows(f"{statement} RETURNING {returning}", values)
        execute(statement, values)
        return []


def insert(new: Sequence[Model], batch: Batch | None = None) -> None:
    """Insert at once, along with the `batch`, and give the rows what the database generated."""
    insert_and_ask(new, batch, "true")


def insert_and_ask(new: Sequence[Model], batch: Batch | None, condition: str) -> bool:
    """`insert`, which in the same round trip finds whether a condition in SQL may hold of any new row."""
    batch = batch or Batch()
    if not (generated := _add_insertion(batch, new)):
        batch.send()
        return bool(new)
    returned = batch.send(f"{_quoted(generated)}, {condition}")
    for row, (*values, _) in zip(new, returned, strict=True):
        vars(row).update(zip(generated, values, strict=True))
    return any(holds for *_, holds in returned)


def update(row: Model, columns: Sequence[str]) -> None:
    batch = Batch()
    batch.update(row, columns)
    batch.send()


def update_all(changed: Sequence[Model], columns: Sequence[str]) -> None:
    """`bulk_update`, in time that grows no faster than the rows."""
    if not changed or not columns:
        return
    model = type(changed[0])
    table, key = model._meta.db_table, model._meta.pk.attname
    if (values := as_json(changed, [key, *columns])) is None:
        QuerySet[Model](model).bulk_update(changed, columns)
        return
    settings = ", ".join(f'"{column}" = new."{column}"' for column in columns)
    source = f"json_populate_recordset(NULL::{table}, %s) AS new"
    # The list of keys leads PostgreSQL to the index, whatever it believes of the table's size.
    rows_meant = f'{table}."{key}" = new."{key}" AND {table}."{key}" = ANY(%s)'
    execute(f"UPDATE {table} SET {settings} FROM {source} WHERE {rows_meant}", [values, [row.pk for row in changed]])


def _add_insertion(batch: Batch, new: Sequence[Model]) -> Sequence[str]:
    """Returns the generated columns that the caller may ask the batch for."""
    if not new:
        return ()
    model, first = type(new[0]), new[0]
    omitted = _omitted(first)
    statement, columns, returnable = _insertion(model, omitted)
    values = as_json(new, columns) if all(_omitted(row) == omitted for row in new[1:]) else None
    if values is None:
        batch.send()
        QuerySet[Model](model).bulk_create(new)
        return ()
    batch.execute(statement, [values])
    for row in new:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        for column in omitted:
            if column != model._meta.pk.attname:
                delattr(row, column)  # which defers it
    return returnable


def _omitted(row: Model) -> tuple[str, ...]:
    """The columns that this row leaves to the database."""
    defaults = (name for name in _with_db_default(type(row)) if internals.is_left_to_database(getattr(row, name)))
    return (*defaults, row._meta.pk.attname) if row.pk is None else tuple(defaults)


@cache
def _with_db_default(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field.db_default is not NOT_PROVIDED]


@cache
def _insertion(model: type[Model], omitted: tuple[str, ...]) -> tuple[str, list[str], list[str]]:
    """The statement, the columns that it takes, and the omitted ones that come back fit for use."""
    table, fields = model._meta.db_table, model._meta.concrete_fields
    columns = [field.attname for field in fields if field.attname not in omitted]
    names = _quoted(columns)
    statement = f"INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"
    unconverted = {field.column for field in fields if not hasattr(field, "from_db_value")}
    return statement, columns, [column for column in omitted if column in unconverted]


def _quoted(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


class Slot(Expression):
    """Stands for a value in a `compiled` query."""

    def __init__(self, name: str) -> None:
        super().__init__(output_field=UUIDField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return f"<<{self.name}>>", []


def among(column: str, ids: Slot | F) -> Func:
    """`column__in`, for a list of any length."""
    return Func(F(column), ids, template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField())


@dataclass
class Compiled(Generic[Row]):
    build: Callable[..., QuerySet[Row, Any]]

    @cached_property
    def _plan(self) -> tuple[str, list[str], internals.CompiledQuery]:
        names = list(inspect.signature(self.build).parameters)
        query = internals.CompiledQuery(self.build(*map(Slot, names)))
        return re.sub(r"<<(\w+)>>", r"%(\1)s", query.text.replace("%", "%%")), names, query

    def rows(self, *values: Any) -> list[Any]:
        """The tuples of a `values_list`."""
        return self._fetch(self._plan[0], values)

    def column(self, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(*values)]

    def __call__(self, *values: Any) -> list[Row]:
        """The instances, with what `select_related` and `annotate` add to them."""
        return list(map(self._load, self.rows(*values)))

    def with_times(self, *values: Any) -> list[tuple[Row, datetime]]:
        """Each instance with the database's time, read after any wait for its lock. A column would be read before."""
        timed = f"SELECT found.*, clock_timestamp() FROM ({self._plan[0]}) AS found"
        return [(self._load(row), row[-1]) for row in self._fetch(timed, values)]

    def _fetch(self, statement: str, values: Sequence[Any]) -> list[Any]:
        _, names, query = self._plan
        bound = dict(zip(names, values, strict=True))
        for name, value in bound.items():
            if isinstance(value, list) and len(value) == 1 and isinstance(value[0], UUID):
                statement, bound[name] = _for_one_id(statement, name), value[0]
        return query.convert(rows(statement, bound))

    @cached_property
    def _load(self) -> Callable[[Sequence[Any]], Row]:
        return self._plan[2].loader()


@cache
def _for_one_id(statement: str, name: str) -> str:
    """A kept plan expects ten ids in a list, and would often read a whole table for them."""
    return statement.replace(f"%({name})s", f"ARRAY[%({name})s]")


def compiled(build: Callable[..., QuerySet[Row, Any]]) -> Compiled[Row]:
    """Turn a function from `Slot`s to a queryset into one from values to results."""
    return Compiled(build)
