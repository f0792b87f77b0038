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
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import NOT_PROVIDED, BooleanField, Expression, F, Func, Model, QuerySet, UUIDField
from django.db.models.expressions import DatabaseDefault
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

Row = TypeVar("Row", bound=Model)
Values = Sequence[Any] | Mapping[str, Any]


def _executed(statement: str, values: Values) -> Any:
    connection: Any = connections[DEFAULT_DB_ALIAS]
    cursor = connection.cursor_for(statement)
    # psycopg keeps a cursor's adapters only for the very same string object.
    cursor.execute(sys.intern(statement), values)
    return cursor.cursor


def rows(statement: str, values: Values = ()) -> list[Any]:
    cursor = _executed(statement, values)
    found: list[Any] = cursor.fetchall()
    cursor.pgresult.clear()  # the cursor is kept, but its rows need not be
    return found


def execute(statement: str, values: Values = ()) -> int:
    """Returns the number of rows changed."""
    return int(_executed(statement, values).rowcount)


class Batch:
    """Writes that go to the server as one statement.

    They see neither each other nor an order, so no two may touch one row. Nothing reads them until they are sent.
    """

    def __init__(self) -> None:
        self._statements: list[str] = []
        self._values: list[Any] = []

    def execute(self, statement: str, values: Sequence[Any]) -> None:
        self._statements.append(statement)
        self._values += values

    def insert(self, new: Sequence[Model]) -> None:
        """`bulk_create`, for rows of one model whose values are plain JSON, ids and times."""
        if new:
            statement, columns, _ = _insertion(type(new[0]))
            self.execute(statement, [_as_json([{column: getattr(row, column) for column in columns} for row in new])])
        for row in new:
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS

    def update(self, row: Model, columns: Sequence[str]) -> None:
        """`save(update_fields=columns)`, on the same terms as `insert`."""
        table, names = row._meta.db_table, ", ".join(f'"{column}"' for column in columns)
        source = f"SELECT {names} FROM json_populate_record(NULL::{table}, %s)"
        values = _as_json({column: getattr(row, column) for column in columns})
        self.execute(f"UPDATE {table} SET ({names}) = ({source}) WHERE id = %s", [values, row.pk])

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
    batch = batch or Batch()
    batch.insert(new)
    generated = _insertion(type(new[0]))[2] if new else []
    for row, values in zip(new, batch.send(", ".join(generated)), strict=True):
        vars(row).update(zip(generated, values, strict=True))


def update(row: Model, columns: Sequence[str]) -> None:
    batch = Batch()
    batch.update(row, columns)
    batch.send()


@cache
def _insertion(model: type[Model]) -> tuple[str, list[str], list[str]]:
    """The statement, the columns that it takes, and those that it generates."""
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = [field.attname for field in fields]
    timed = [field.attname for field in fields if field.db_default is not NOT_PROVIDED]
    # The only database default in these tables is the time.
    sources = [f'coalesce("{name}", statement_timestamp())' if name in timed else f'"{name}"' for name in columns]
    names = ", ".join(f'"{column}"' for column in columns)
    statement = (
        f"INSERT INTO {meta.db_table} ({names}) SELECT {', '.join(sources)}"
        f" FROM json_populate_recordset(NULL::{meta.db_table}, %s)"
    )
    return statement, columns, [meta.pk.attname, *timed]


def _as_json(value: object) -> str:
    def unset(unknown: object) -> None:
        if not isinstance(unknown, DatabaseDefault):
            raise TypeError(unknown)

    return orjson.dumps(value, default=unset, option=orjson.OPT_UTC_Z).decode()


class Slot(Expression):
    """Stands for a value in a `compiled` query."""

    def __init__(self, name: str) -> None:
        super().__init__(output_field=UUIDField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return f"<<{self.name}>>", []


def among(column: str, ids: Slot) -> Func:
    """`column__in`, for a list of any length."""
    return Func(F(column), ids, template="%(expressions)s)", arg_joiner=" = ANY(", output_field=BooleanField())


@dataclass
class Compiled(Generic[Row]):
    build: Callable[..., QuerySet[Row, Any]]

    @cached_property
    def _plan(self) -> tuple[str, list[str], Any]:
        names = list(inspect.signature(self.build).parameters)
        connection = connections[DEFAULT_DB_ALIAS]
        compiler = self.build(*map(Slot, names)).query.get_compiler(connection=connection)
        # Constants go into the text, so that a kept plan can still use partial indexes.
        text = connection.ops.compose_sql(*compiler.as_sql())  # type: ignore[attr-defined]
        return re.sub(r"<<(\w+)>>", r"%(\1)s", text.replace("%", "%%")), names, compiler

    def rows(self, *values: Any) -> list[Any]:
        """The tuples of a `values_list`."""
        statement, names, _ = self._plan
        return rows(statement, dict(zip(names, values, strict=True)))

    def column(self, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(*values)]

    def __call__(self, *values: Any) -> list[Row]:
        """The instances, with what `select_related` and `annotate` add to them."""
        return list(map(self._load, self.rows(*values)))

    def with_times(self, *values: Any) -> list[tuple[Row, datetime]]:
        """Each instance with the database's time, read after any wait for its lock. A column would be read before."""
        statement, names, _ = self._plan
        timed = f"SELECT found.*, clock_timestamp() FROM ({statement}) AS found"
        return [(self._load(row), row[-1]) for row in rows(timed, dict(zip(names, values, strict=True)))]

    @cached_property
    def _load(self) -> Callable[[Sequence[Any]], Row]:
        compiler = self._plan[2]
        model, positions = compiler.klass_info["model"], compiler.klass_info["select_fields"]
        own = slice(positions[0], positions[-1] + 1)
        columns = [selected[0].target.attname for selected in compiler.select[own]]
        converters = compiler.get_converters([selected[0] for selected in compiler.select])
        relations = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)

        def load(row: Sequence[Any]) -> Row:
            (row,) = compiler.apply_converters([row], converters)
            instance: Row = model.from_db(DEFAULT_DB_ALIAS, columns, row[own])
            for relation in relations:
                relation.populate(row, instance)
            vars(instance).update((name, row[position]) for name, position in compiler.annotation_col_map.items())
            return instance

        return load


def compiled(build: Callable[..., QuerySet[Row, Any]]) -> Compiled[Row]:
    """Turn a function from `Slot`s to a queryset into one from values to results."""
    return Compiled(build)
