"""`baton workspaces serve`, as a real process."""

import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from click.testing import CliRunner
from standardwebhooks import Webhook

from tests.workspaces.repos import do_work, picture
from tracker.cli.workspaces import SECRET_VARIABLE, workspaces

SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture
def send(directory):
    command = [sys.executable, "-m", "tracker", "workspaces", "serve"]
    environment = os.environ | {SECRET_VARIABLE: SECRET}
    with (
        subprocess.Popen([*command, directory.root, "--port=0"], env=environment, stdout=subprocess.PIPE) as process,
        httpx.Client(trust_env=False, timeout=60) as client,
    ):
        url = process.stdout.readline().split()[-1].decode()

        def send(call, secret=SECRET, age=0, headers=None):
            body, at = call if isinstance(call, str) else json.dumps(call), datetime.now(UTC) - timedelta(seconds=age)
            signed = {
                "webhook-id": "call",
                "webhook-timestamp": str(int(at.timestamp())),
                "webhook-signature": Webhook(secret).sign("call", at, body),
            }
            return client.post(url, content=body, headers=signed | (headers or {})).status_code

        yield send
        process.terminate()
    assert process.returncode == 0


def test_signed_calls_roll_back_restore_and_delete(send, path):
    fresh = picture(path)
    do_work(path)
    worked = picture(path)
    call = {"workspace": "ACM-1", "issueId": None, "runId": None}
    assert (send(call | {"action": "rollback"}), picture(path)) == (200, fresh)
    assert (send(call | {"action": "restore"}), picture(path)) == (200, worked)
    assert (send(call | {"action": "delete"}), path.exists()) == (200, False)
    assert [send(call | {"action": action}) for action in ("delete", "rollback", "restore")] == [200, 410, 410]


def test_unsigned_and_malformed_calls_change_nothing(send, path):
    delete = {"action": "delete", "workspace": "ACM-1"}
    assert send(delete, secret="whsec_" + "b3RoZXJz" * 4) == 401
    assert send(delete, age=3600) == 401
    assert {send(delete, headers={"webhook-signature": text}) for text in ("", "v1", "v1,a", "v1,a,b")} == {401}
    assert {send(delete, headers={"webhook-timestamp": text}) for text in ("soon", "1e99", "nan")} == {401}
    assert {send(text) for text in ("{", "[" * 9000)} == {400}
    assert send(delete | {"padding": "x" * 17000}) == 413
    wrong = [{"action": "explode"}, {"workspace": 7}, {"workspace": "../my repo"}, {"sequence": "1"}, {"runId": []}]
    assert {send(call) for call in [[], *(delete | change for change in wrong)]} == {422}
    assert path.exists()


@pytest.mark.parametrize("secret", ["", "whsec_", "password", "whsec_a", "whsec_!!!"])
def test_serve_needs_the_secret(tmp_path, secret):
    result = CliRunner().invoke(workspaces, ["serve", str(tmp_path)], env={SECRET_VARIABLE: secret})
    assert (result.exit_code, SECRET_VARIABLE in result.output) == (1, True)


def test_serve_names_a_busy_port_and_a_mistaken_directory(tmp_path, repo):
    def serve(*arguments):
        return CliRunner().invoke(workspaces, ["serve", *map(str, arguments)], env={SECRET_VARIABLE: SECRET}).output

    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "already in use" in serve(tmp_path, "--port", busy.getsockname()[1])
        assert "is a repository" in serve(repo, "--port", busy.getsockname()[1])
