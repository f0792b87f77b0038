import select

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    """Django's PostgreSQL backend, with persistent connections that notice a database restart on any thread."""

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.connection.prepared_max = 300  # room for every statement in its variants

    def close_if_health_check_failed(self) -> None:
        """Runs before each statement and transaction. Unlike `CONN_HEALTH_CHECKS`, it costs no round trip."""
        between_transactions = self.connection is not None and self.autocommit and not self.in_atomic_block
        if between_transactions and self._may_be_dead() and not self.is_usable():
            self.close()

    def _may_be_dead(self) -> bool:
        if self.connection.closed:
            return True
        # An idle connection has nothing to read, unless the server has said goodbye.
        poller = select.poll()
        poller.register(self.connection.fileno(), select.POLLIN)
        return bool(poller.poll(0))
