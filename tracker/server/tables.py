"""What PostgreSQL's catalog says of Baton's schema. A backup goes by this, since the models may be a release ahead."""

from graphlib import TopologicalSorter
from typing import Any

from psycopg import Cursor

COLUMNS = """
    SELECT relname, array_agg(attname::text ORDER BY attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname <> 'django_migrations'
      AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname
"""
IMMEDIATE_REFERENCES = """
    SELECT child.relname, parent.relname
    FROM pg_constraint JOIN pg_class child ON child.oid = conrelid JOIN pg_class parent ON parent.oid = confrelid
    WHERE contype = 'f' AND NOT condeferred AND conrelid <> confrelid AND connamespace = current_schema()::regnamespace
"""
SEQUENCES = """
    SELECT sequencename, last_value FROM pg_sequences
    WHERE schemaname = current_schema() AND last_value IS NOT NULL AND sequencename <> 'django_migrations_id_seq'
"""


def stored_columns(cursor: Cursor[Any]) -> dict[str, list[str]]:
    """Each table's columns, with the tables in an order in which they can be loaded."""
    columns = dict(cursor.execute(COLUMNS).fetchall())
    order = TopologicalSorter[str](dict.fromkeys(sorted(columns), ()))
    for child, parent in cursor.execute(IMMEDIATE_REFERENCES).fetchall():
        order.add(child, parent)
    return {table: columns[table] for table in order.static_order()}


def sequence_positions(cursor: Cursor[Any]) -> dict[str, int]:
    return dict(cursor.execute(SEQUENCES).fetchall())
