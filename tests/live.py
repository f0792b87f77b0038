"""A real `baton serve` on a scratch directory and a free port, for end-to-end tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from tracker.server.data import DataDirectory
from tracker.server.postgres import EmbeddedPostgres

BATON = [sys.executable, "-m", "tracker"]
MIGRATE = "from tracker.server import bootstrap; bootstrap.migrate()"
QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(probe, seconds=30):
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        time.sleep(0.03)
    return value


def clean_environment():
    """This process's environment, less whatever would configure Baton."""
    unwanted = ("BATON_", "DATABASE_URL", "DJANGO_SETTINGS_MODULE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class LiveServer:
    """Use as a context manager, or call `start` and `close`. The data and the port survive `stop` and `kill`."""

    def __init__(self, *arguments, env=None):
        self.arguments = arguments
        self.scratch = Path(tempfile.mkdtemp(prefix="baton test "))
        self.data = self.scratch / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**clean_environment(), "BATON_ALLOWED_OUTBOUND_HOSTS": "127.0.0.1", **(env or {})}
        self.postgres = EmbeddedPostgres(self.data.resolve())
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def launch(self):
        command = [*BATON, "serve", "--data", self.data, "--port", str(self.port), *self.arguments]
        with (self.scratch / "log").open("ab") as log:
            self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def start(self):
        self.launch()
        eventually(self.is_healthy, 90)
        return self

    def is_healthy(self):
        assert self.process.poll() is None, self.log[-3000:]
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, verify=False) as client:
            return client.get(f"{self.url}/api/health").status_code == 200
        return False

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """SIGKILL to `baton serve` alone. Its web and job processes follow it; PostgreSQL survives."""
        self.process.kill()
        self.process.wait()

    def close(self):
        if self.process:
            self.stop()
        if self.postgres.postmaster():
            with self.postgres.running():  # left by `kill`: the last to leave stops it
                pass
        shutil.rmtree(self.postgres.runtime, ignore_errors=True)
        shutil.rmtree(DataDirectory(self.data).metrics, ignore_errors=True)
        shutil.rmtree(self.scratch, ignore_errors=True)

    @property
    def credentials(self):
        """`username`, `password`, `token`, `userId` and `companyId` of the instance admin."""
        return json.loads((self.data / "credentials.json").read_text())

    @property
    def log(self):
        return (self.scratch / "log").read_text()

    def log_entries(self):
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    def child(self, role):
        """The newest `jobs` process, or the `web` process whose children answer requests."""
        return psutil.Process(self.child_pid(role))

    def child_pid(self, role):
        return eventually(lambda: [entry["child"] for entry in self.log_entries() if entry.get("role") == role])[-1]

    def client(self, token=None):
        """An httpx client whose paths start after /api. It is the instance admin, unless given another token."""
        headers = {"Authorization": f"Bearer {token or self.credentials['token']}"}
        return httpx.Client(base_url=f"{self.url}/api", headers=headers, timeout=60, trust_env=False, verify=False)

    def connect(self):
        """A connection to the server's database, in autocommit."""
        if url := self.env.get("DATABASE_URL"):
            return psycopg.connect(url, autocommit=True)
        return psycopg.connect(**self.postgres.connection, autocommit=True)

    def baton(self, command, *arguments, **options):
        """Runs another server-side command, such as `manage` or `backup`, on the same data."""
        words = [*BATON, command, "--data", self.data, *arguments]
        return subprocess.run(words, env=self.env, capture_output=True, text=True, timeout=120, **options)


@pytest.fixture(scope="session")
def migrated_server():
    """Makes a `LiveServer` whose embedded database is a copy of an empty, migrated one, which saves seconds."""
    template = LiveServer()

    def make(*arguments, **options):
        server = LiveServer(*arguments, **options)
        if not {"DATABASE_URL", "BATON_POSTGRES_BIN"} & server.env.keys():
            if not template.postgres.cluster.exists():
                template.baton("manage", "shell", "-c", MIGRATE).check_returncode()
            server.data.mkdir(0o700)
            subprocess.run(["cp", "-a", template.postgres.cluster, server.postgres.cluster], check=True)
        return server

    yield make
    template.close()


@pytest.fixture(scope="session")
def live_server_process(migrated_server):
    """One server for the whole run. Make a company of your own on it, and do not stop it."""
    with migrated_server() as server:
        yield server


@pytest.fixture
def start_server(migrated_server):
    """`start_server(*arguments, env=...)` gives a server of the test's own, to stop, kill or configure."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(migrated_server(*arguments, **options))
