"""A real Gitea on loopback, in offline mode, with its data in a scratch directory."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

PASSWORD = "a-test-password-1"
CONFIG = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 30
[queue]
TYPE = channel
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Account:
    """A Gitea user, acting through the API on one repository."""

    def __init__(self, url, name, repository):
        self.name, self.repository = name, f"/repos/{repository}"
        self.http = httpx.Client(base_url=f"{url}/api/v1", auth=(name, PASSWORD), trust_env=False, timeout=60)
        self.id = self.call("GET", "/user")["id"]

    def call(self, method, path, **body):
        reply = self.http.request(method, path, json=body or None)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def get(self, path):
        return self.call("GET", self.repository + path)

    def post(self, path, **body):
        return self.call("POST", self.repository + path, **body)

    def commit(self, file, **branches):
        """Adds a file, and returns the commit's id."""
        return self.post(f"/contents/{file}", content=base64.b64encode(b"text").decode(), **branches)["commit"]["sha"]

    def new_token(self, *scopes):
        return self.call("POST", f"/users/{self.name}/tokens", name="baton", scopes=scopes)["sha1"]


class Gitea:
    """`author` owns a repository, to which each of `collaborators` may write."""

    def __init__(self, *collaborators):
        self.collaborators = collaborators

    def __enter__(self):
        with ExitStack() as self.stack:
            self._start()
            self._populate()
            self.stack = self.stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def _start(self):
        home = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True)))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url, config, log = f"http://127.0.0.1:{port}", home / "app.ini", home / "output"
        config.write_text(CONFIG.format(home=home, port=port))
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())  # Gitea refuses root
        options = {"cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": str(home), "USER": account.pw_name}}
        if os.geteuid() == 0:
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (home, config):
                os.chown(path, account.pw_uid, account.pw_gid)
        options |= {"stdout": self.stack.enter_context(log.open("ab")), "stderr": subprocess.STDOUT}
        gitea = [Path(shutil.which("gitea")).resolve(), "--config", config]

        create = ["admin", "user", "create", "--admin", "--username", "author", "--email", "author@example.com"]
        for command in (["migrate"], [*create, "--password", PASSWORD, "--must-change-password=false"]):
            assert subprocess.run([*gitea, *command], **options).returncode == 0, log.read_text()
        process = self.stack.enter_context(subprocess.Popen([*gitea, "web"], **options))
        self.stack.callback(process.kill)
        deadline = time.monotonic() + 90
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/api/healthz", trust_env=False).is_success:
                    return
            time.sleep(0.1)
        raise AssertionError(f"Gitea did not start: {log.read_text()}")

    def _populate(self):
        self.accounts = {}
        author = self._log_in("author")
        author.call("POST", "/user/repos", name="widgets", auto_init=True, default_branch="main")
        for name in self.collaborators:
            profile = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            author.call("POST", "/admin/users", must_change_password=False, **profile)
            author.call("PUT", f"{author.repository}/collaborators/{name}", permission="write")
            self._log_in(name)

    def _log_in(self, name):
        self.accounts[name] = Account(self.url, name, "author/widgets")
        self.stack.callback(self.accounts[name].http.close)
        return self.accounts[name]
