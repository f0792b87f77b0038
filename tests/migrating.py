"""Running a migration on rows that the tests have made."""

from django.db import connection
from django.db.migrations.loader import MigrationLoader


def migrate_again(first):
    """Takes away all that the migration `first` and later ones added, and runs them on the rows that are left."""
    loader = MigrationLoader(connection)
    keys = sorted(key for key in loader.disk_migrations if key[0] == "reviews" and key[1] >= first)
    steps = [(key, "unapply") for key in reversed(keys)] + [(key, "apply") for key in keys]
    connection.check_constraints()
    for key, step in steps:
        with connection.schema_editor() as editor:
            getattr(loader.get_migration(*key), step)(loader.project_state(key, at_end=False), editor)
