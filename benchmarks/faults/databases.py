"""Scratch PostgreSQL clusters on loopback, with fsync on, in each of the topologies."""

import multiprocessing
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil
import psycopg

from benchmarks.faults.relay import RelayProcess
from benchmarks.faults.waiting import PATIENCE_SECONDS, wait_for
from tests.live import free_port, is_gone

PROGRAMS = Path("/usr/lib/postgresql/15/bin")
PGBOUNCER = Path("/usr/sbin/pgbouncer")
# Neither program runs as root.
ACCOUNT = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}

SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 250
fsync = on
synchronous_commit = on
wal_keep_size = 256MB
wal_retrieve_retry_interval = 200ms
# Shared memory that a killed server leaves behind then goes with its directory.
dynamic_shared_memory_type = mmap
"""
POOLER_SETTINGS = """
[databases]
postgres = host=127.0.0.1 port={database_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 10
max_client_conn = 500
server_login_retry = 1
log_connections = 0
log_disconnections = 0
"""


def kill_together(processes: list[psutil.Process]) -> None:
    """Stop them all first, as a power cut would, so that none sees another die."""
    for end in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                end(process)


class Node:
    def __init__(self, scratch: Path, name: str, password: str) -> None:
        self.scratch, self.directory, self.port = scratch, scratch / name, free_port()
        self.url = f"postgresql://baton:{password}@127.0.0.1:{self.port}/postgres"
        self.process: psutil.Popen | None = None

    def run(self, program: str, *arguments: str | Path) -> None:
        command = [PROGRAMS / program, "--pgdata", self.directory, *arguments]
        subprocess.run(command, cwd=self.scratch, check=True, stdout=subprocess.DEVNULL, **ACCOUNT)

    def start(self) -> None:
        command = [PROGRAMS / "postgres", "-D", self.directory, "-p", str(self.port)]
        with (self.scratch / "postgres.log").open("ab") as log:
            self.process = psutil.Popen(command, cwd=self.scratch, stderr=log, start_new_session=True, **ACCOUNT)

    def kill(self, *, postmaster_only: bool = False) -> None:
        if self.process and self.process.poll() is None:
            self.process.suspend()
            children = self.process.children()
            kill_together([self.process, *([] if postmaster_only else children)])
            self.process.wait()
            wait_for(lambda: all(map(is_gone, children)))

    def stop(self) -> None:
        if self.process and self.process.poll() is None:
            self.run("pg_ctl", "stop", "--mode", "immediate")
            self.process.wait()


def ask(url: str, query: str) -> list[tuple]:
    """The rows, or none while the database is away."""
    with suppress(psycopg.OperationalError), psycopg.connect(url, autocommit=True, connect_timeout=5) as connection:
        return connection.execute(query).fetchall()
    return []


class Direct:
    faults: tuple[str, ...] = ("postgresql", "postmaster", "backend")

    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="baton-faults-"))
        if ACCOUNT:
            shutil.chown(self.scratch, ACCOUNT["user"])
        self.password = secrets.token_hex()
        self.primary = Node(self.scratch, "first", self.password)
        self._relay_process = RelayProcess(ctx=multiprocessing.get_context("spawn"))
        self._relay_process.start()
        self.relay = self._relay_process.Relay()
        self._relayed: dict[int, int] = {}

    def url(self, *ports: int) -> str:
        """The way that the servers take to these ports, which is through the relay."""
        for port in set(ports) - self._relayed.keys():
            self._relayed[port] = self.relay.open(port)
        hosts = ",".join(sorted(f"127.0.0.1:{self._relayed[port]}" for port in ports))
        return f"postgresql://baton:{self.password}@{hosts}/postgres"

    @property
    def environment(self) -> dict[str, str]:
        # Prepared, as on the embedded database.
        return {"DATABASE_URL": self.url(self.primary.port), "BATON_PREPARED_STATEMENTS": "on"}

    @property
    def log(self) -> str:
        return (self.scratch / "postgres.log").read_text()

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self.primary.url, autocommit=True)

    def start(self) -> None:
        (self.scratch / "password").write_text(self.password)
        login = ["--username=baton", "--auth=scram-sha-256", "--pwfile=password"]
        self.primary.run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        (self.primary.directory / "postgresql.conf").write_text(SETTINGS)
        self.primary.start()
        wait_for(lambda: ask(self.primary.url, "SELECT 1"))

    def await_service(self) -> None:
        """Wait for a commit by the route that the servers take."""
        wait_for(lambda: ask(self.environment["DATABASE_URL"], "SELECT pg_current_xact_id()"))

    def backends(self, condition: str = "true") -> list[psutil.Process]:
        rows = ask(self.primary.url, f"SELECT pid FROM pg_stat_activity WHERE datid > 0 AND {condition}")
        return [child for child in self.primary.process.children() if (child.pid,) in rows]

    def backends_at_work(self) -> list[psutil.Process]:
        return self.backends("pid <> pg_backend_pid() AND xact_start IS NOT NULL")

    def kill_backend(self, random: Random) -> None:
        """PostgreSQL answers the death of one backend by ending all the others and recovering from its log."""
        while True:
            backends = self.backends()
            with suppress(psutil.NoSuchProcess):
                random.choice(backends).kill()
                break
        wait_for(lambda: all(map(is_gone, backends)))

    def close(self) -> None:
        self._relay_process.shutdown()
        self.primary.stop()
        shutil.rmtree(self.scratch)


class Pooled(Direct):
    """PgBouncer in transaction mode, with fewer connections than the servers have threads."""

    faults = (*Direct.faults, "pgbouncer")

    def __init__(self) -> None:
        super().__init__()
        self.port = free_port()
        self.pooler: psutil.Popen | None = None

    @property
    def environment(self) -> dict[str, str]:
        return {"DATABASE_URL": self.url(self.port), "BATON_DIRECT_DATABASE_URL": self.url(self.primary.port)}

    def start(self) -> None:
        super().start()
        (self.scratch / "users.txt").write_text(f'"baton" "{self.password}"\n')
        (self.scratch / "pgbouncer.ini").write_text(
            POOLER_SETTINGS.format(port=self.port, database_port=self.primary.port)
        )
        self.start_pooler()

    def start_pooler(self) -> None:
        self.pooler = psutil.Popen([PGBOUNCER, "--quiet", "pgbouncer.ini"], cwd=self.scratch, **ACCOUNT)

    def kill_pooler(self) -> None:
        if self.pooler and self.pooler.poll() is None:
            self.pooler.kill()
            self.pooler.wait()

    def close(self) -> None:
        self.kill_pooler()
        super().close()


class Replicated(Direct):
    """A primary and a synchronous standby. No commit is acknowledged while there is only one of them."""

    faults = ("failover", "failover", "postgresql", "backend")

    def __init__(self) -> None:
        super().__init__()
        self.standby = Node(self.scratch, "second", self.password)

    @property
    def environment(self) -> dict[str, str]:
        return {"DATABASE_URL": f"{self.url(self.primary.port, self.standby.port)}?target_session_attrs=read-write"}

    def start(self) -> None:
        super().start()
        with self.connect() as connection:
            connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            connection.execute("SELECT pg_reload_conf()")
        self._clone_standby()

    def await_service(self) -> None:
        in_step = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        wait_for(lambda: ask(self.primary.url, in_step))
        super().await_service()

    def fail_over(self) -> None:
        """The primary is lost for good, with its disk."""
        self.primary.kill()
        # Only a restart in the same directory would have removed its shared memory segment.
        _, segment = (self.primary.directory / "postmaster.pid").read_text().splitlines()[6].split()
        subprocess.run(["ipcrm", "--shmem-id", segment], check=True)
        shutil.rmtree(self.primary.directory)
        self.primary, self.standby = self.standby, self.primary
        self.primary.run("pg_ctl", "promote", "--timeout", str(PATIENCE_SECONDS))
        self._clone_standby()

    def _clone_standby(self) -> None:
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        self.standby.run("pg_basebackup", "--dbname", self.primary.url, *options)
        self.standby.start()

    def close(self) -> None:
        self.standby.stop()
        super().close()


TOPOLOGIES = {"direct": Direct, "pgbouncer": Pooled, "failover": Replicated}
