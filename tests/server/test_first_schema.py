"""The short cut for an empty database, against the test database, which the migrations made one by one."""

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from tracker.server import first_schema

pytestmark = pytest.mark.django_db

# A constraint's name may differ, where Django makes it up. Later migrations find those by their columns.
CATALOG = r"""
    WITH own AS (SELECT * FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relname ~ '^reviews_')
    SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated,
        attstorage, attcollation, pg_get_expr(adbin, adrelid), reloptions)
    FROM own JOIN pg_attribute ON attrelid = own.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relkind IN ('r', 'S') AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT concat_ws(' ', relname, substring(conname from '^(?!reviews_).*'), pg_get_constraintdef(c.oid))
    FROM own JOIN pg_constraint AS c ON conrelid = own.oid
    UNION ALL
    SELECT regexp_replace(pg_get_indexdef(indexrelid), 'INDEX reviews_\w+', 'INDEX')
    FROM own JOIN pg_index ON indrelid = own.oid
    UNION ALL
    SELECT pg_get_triggerdef(t.oid) FROM own JOIN pg_trigger AS t ON tgrelid = own.oid WHERE NOT tgisinternal
    UNION ALL
    SELECT pg_get_functiondef(oid) FROM pg_proc WHERE proname ~ '^reviews_'
    UNION ALL
    SELECT name FROM django_migrations WHERE app = 'reviews'
"""


def catalog():
    return sorted(line for (line,) in connection.connection.execute(CATALOG))


def applied():
    return set(MigrationLoader(connection).applied_migrations)


def empty_the_database():
    connection.connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")  # rolled back after the test


def test_it_makes_what_the_migrations_make():
    expected = catalog()
    empty_the_database()
    first_schema.create([first_schema.LAST])
    loader = MigrationLoader(connection)
    loader.check_consistent_history(connection)
    assert applied() == set(loader.graph.forwards_plan(first_schema.LAST))
    assert catalog() == expected


def test_it_leaves_a_database_that_has_some_of_the_migrations_to_the_others():
    connection.connection.execute("DELETE FROM django_migrations WHERE app = 'reviews' AND name >= '0009'")
    before = catalog()
    first_schema.create([first_schema.LAST])
    assert catalog() == before


def test_it_does_not_go_past_an_older_backup():
    empty_the_database()
    first_schema.create([("reviews", "0008_co_reviewers")])
    assert not applied()
