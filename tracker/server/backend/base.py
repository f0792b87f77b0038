import select
from functools import lru_cache

from django.db import OperationalError
from django.db.backends.postgresql import base
from django.db.backends.postgresql.base import ServerBindingCursor  # type: ignore[attr-defined]
from django.db.backends.utils import CursorWrapper

STATEMENTS_KEPT = 300  # room for every statement of `reviews.sql`, in its variants
# PostgreSQL would plan a statement that takes a list of ids anew each time. A pooler's sessions are not ours to change,
# and it gives itself away by making up the process id.
_KEEP_PLANS = "SELECT set_config('plan_cache_mode', 'force_generic_plan', false) WHERE pg_backend_pid() = %s"


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's PostgreSQL backend, for persistent connections: they keep statements ready, and notice a restart."""

    def init_connection_state(self) -> None:
        self.connection.prepared_max = STATEMENTS_KEPT
        self._kept_cursor = lru_cache(STATEMENTS_KEPT)(lambda _: ServerBindingCursor(self.connection))
        super().init_connection_state()
        if self.connection.prepare_threshold is not None:
            self.connection.execute(_KEEP_PLANS, [self.connection.info.backend_pid])

    def cursor_for(self, statement: str) -> CursorWrapper:
        """A cursor that binds on the server, and is this statement's own, so that its adapters are set up once."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        wrap = self.make_debug_cursor if self.queries_logged else self.make_cursor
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
