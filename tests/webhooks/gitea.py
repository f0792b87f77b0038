"""A real Gitea on loopback, in offline mode, with its data in a scratch directory."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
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

    def __init__(self, url, name):
        self.name, self.repository = name, None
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

    def commit(self, file, text="text", **branches):
        """Adds a file, and returns the commit's id."""
        content = base64.b64encode(text.encode()).decode()
        return self.post(f"/contents/{file}", content=content, **branches)["commit"]["sha"]

    def push_for_review(self, title):
        """Opens a pull request with no branch and no fork, which needs only read access. Returns its commit."""
        remote = self.http.base_url.copy_with(
            path=self.repository.removeprefix("/repos"), username=self.name, password=PASSWORD
        )
        with tempfile.TemporaryDirectory() as home:
            author = ["-c", "user.name=Reader", "-c", "user.email=reader@example.com"]

            def git(*words):
                options = {"cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": home}, "stderr": subprocess.STDOUT}
                return subprocess.check_output(["git", *author, *words], text=True, **options).strip()

            git("clone", str(remote), ".")
            Path(home, "extra.txt").write_text("text")
            git("add", "."), git("commit", "-m", title)
            git("push", "origin", "HEAD:refs/for/main", "-o", "topic=extra", "-o", f"title={title}")
            return git("rev-parse", "HEAD")

    def new_token(self, *scopes):
        return self.call("POST", f"/users/{self.name}/tokens", name=str(uuid.uuid4()), scopes=scopes)["sha1"]


class Gitea:
    """`author` owns the repositories. Each of `collaborators` may write to them, and `readers` may only read."""

    def __init__(self, *collaborators, readers=()):
        self.permissions = dict.fromkeys(collaborators, "write") | dict.fromkeys(readers, "read")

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
        for name in self.permissions:
            profile = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
            author.call("POST", "/admin/users", must_change_password=False, **profile)
            self._log_in(name)

    def new_repository(self, name):
        author = self.accounts["author"]
        author.call("POST", "/user/repos", name=name, auto_init=True, default_branch="main")
        self.turn_to(name)
        for account, permission in self.permissions.items():
            author.call("PUT", f"{author.repository}/collaborators/{account}", permission=permission)

    def turn_to(self, name):
        for account in self.accounts.values():
            account.repository = f"/repos/author/{name}"

    def _log_in(self, name):
        self.accounts[name] = Account(
            self.url,
            name,
        )
        self.stack.callback(self.accounts[name].http.close)
        return self.accounts[name]
