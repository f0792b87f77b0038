"""A short cut for an empty database: what migrations 0001 to 0021 make, in a tenth of their time.

Later migrations run on top of it as usual. It is no squashed migration, because with one Django cannot migrate to any
of those that it replaces.
"""

from collections.abc import Collection
from importlib import import_module

from django.db import connection
from django.db.migrations import Migration, RunSQL
from django.db.migrations.executor import MigrationExecutor

APP = "reviews"
LAST = (APP, "0021_forge_issues")


def create(wanted: Collection[tuple[str, str]]) -> None:
    """Does nothing to a database that has any of those migrations, or if the `wanted` ones stop short of the last."""
    executor = MigrationExecutor(connection)
    plan = executor.loader.graph.forwards_plan(LAST)
    own = [key for key in plan if key[0] == APP]
    if LAST not in wanted or executor.loader.applied_migrations.keys() & own:
        return
    others = [key for key in plan if key[0] != APP]
    executor.migrate([], plan=[step for step in executor.migration_plan([LAST]) if step[0].app_label != APP])
    with connection.schema_editor() as editor:
        _at_once([name for _, name in own]).apply(executor.loader.project_state(others), editor)
        for key in own:
            executor.recorder.record_applied(*key)


def _at_once(names: list[str]) -> Migration:
    """Their tables, functions and triggers, without the steps that only change rows."""
    modules = {int(name[:4]): import_module(f"{APP}.migrations.{name}") for name in names}
    steps = [step for module in modules.values() for step in module.Migration.operations]

    class AtOnce(Migration):
        operations = [
            RunSQL([modules[19].FUNCTIONS]),  # an index calls them
            modules[1].CreateTogether(state_operations=steps),
            *modules[2].Migration.operations,
            *modules[4].Migration.operations,
            RunSQL(modules[9].APPEND_ONLY),
            RunSQL(modules[15].FILL_IN),
            RunSQL([modules[19].KEEP_WORDS]),
        ]

    return AtOnce("at_once", APP)
