import json
import os
import pty
import subprocess
from functools import partial

import pytest

from tests.live import BATON, clean_environment, free_port
from tracker.client import logins
from tracker.team.local_server import local_server_if_needed

UNSET = dict.fromkeys(("BATON_URL", "BATON_TOKEN", "BATON_AGENT_KEY", "BATON_COMPANY_ID"))


@pytest.fixture
def bare(baton, tmp_path, monkeypatch):
    """`baton` with none of its variables, and a configuration of its own."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return partial(baton, **UNSET, BATON_DATA_DIR=str(tmp_path / "no data"))


@pytest.fixture
def ann(team, baton):
    name = f"ann-{team.company['id'][:8]}"
    return json.loads(baton("member", "add", name, "--key", "--json"))


def test_a_login_is_saved_privately_used_and_forgotten(team, bare, ann):
    said = bare("login", f"{team.server.url}/api/", input=f"\ufeff{ann['token']}\r\n".encode())
    assert f"You are {ann['username']} at {team.server.url}" in said and ann["token"] not in said
    assert logins.path().stat().st_mode & 0o777 == 0o600
    assert team.read(bare("issue", "create", "Mine").strip())["createdByUserId"] == ann["userId"]
    assert json.loads(bare("whoami", "--json"))["source"] == str(logins.path())
    assert f"at {team.server.url}," in bare("login", f"{team.server.url}/admin/", input=ann["token"])
    assert "Logged out" in bare("logout") and not logins.path().exists()
    assert "No login was saved" in bare("logout")
    assert "baton login" in bare("inbox", BATON_URL=team.server.url, exit_code=1)


def test_only_a_persons_working_key_replaces_the_saved_one(team, bare, ann):
    bare("login", team.server.url, input=ann["token"])
    saved = logins.read()
    for key, words, message in (
        ("baton_key_wrong", (), "Nothing was saved"),
        ("two words", (), "no key has"),
        (team.dev["key"], (), "agent's key"),
        (ann["token"], ("--company", "elsewhere"), "Name one company"),
        (ann["token"], (ann["token"],), "URL must be an address"),
    ):
        refusal = bare("login", *words, input=key, exit_code=1)
        assert message in refusal and key not in refusal
    assert "empty" in bare("login", input="", exit_code=2)
    assert logins.read() == saved


def test_variables_come_first_and_the_first_admin_last(team, bare, ann):
    def acting(**variables):
        return json.loads(bare("whoami", "--json", BATON_DATA_DIR=str(team.server.data), **variables))["name"]

    assert acting(BATON_URL=team.server.url) == "admin"
    assert "BATON_TOKEN is set" in bare("login", team.server.url, input=ann["token"], BATON_TOKEN="x", aside=True)
    assert acting() == acting(BATON_URL=f"{team.server.url}/") == ann["username"]
    assert acting(BATON_AGENT_KEY=team.dev["key"]) == "Dev"
    assert acting(BATON_AGENT_KEY=team.dev["key"], BATON_TOKEN=team.server.credentials["token"]) == "admin"


def test_a_company_is_saved_with_the_login(team, bare):
    issue = team.issue()
    bare("login", team.server.url, "--company", team.company["name"], input=team.server.credentials["token"])
    assert issue in bare("issue", "list") and "commands act here" in bare("whoami")


def test_a_saved_key_goes_to_no_other_address(team, bare, ann):
    bare("login", team.server.url, input=ann["token"])
    other_name = team.server.url.replace("127.0.0.1", "localhost")  # where the key would work
    assert f"saved login is for {team.server.url}" in bare("whoami", BATON_URL=other_name, exit_code=1)


def test_an_agent_never_gets_the_saved_login(team, bare, ann):
    bare("login", team.server.url, input=ann["token"])
    in_a_run = {"BATON_URL": team.server.url, "BATON_RUN_ID": "1", "exit_code": 1}
    assert "Set BATON_TOKEN" in bare("whoami", **in_a_run, BATON_DATA_DIR=str(team.server.data))
    assert "Set BATON_TOKEN" in bare("mcp", exit_code=1)
    assert "leaves a person's login alone" in bare("logout", **in_a_run)
    assert "leaves a person's login alone" in bare("login", input=ann["token"], **in_a_run)


@pytest.mark.parametrize("text", ["{", "[]", '{"url": 1, "token": "a"}', '{"url": "http://a", "token": "a\\nb"}'])
def test_a_damaged_login_is_named_and_can_be_removed(bare, text):
    logins.path().parent.mkdir(parents=True)
    logins.path().write_text(text)
    assert "is damaged" in bare("inbox", exit_code=1)
    assert "Logged out" in bare("logout")


def test_a_revoked_key_says_to_log_in_again(team, bare):
    logins.save(logins.Login(team.server.url, "baton_key_revoked"))
    assert "baton login" in bare("inbox", exit_code=1)


def test_up_starts_no_server_when_a_login_names_one(bare, monkeypatch, tmp_path):
    monkeypatch.delenv("BATON_URL", raising=False)
    monkeypatch.setenv("BATON_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setattr("tracker.team.local_server.DEFAULT_URL", f"http://127.0.0.1:{free_port()}")
    logins.save(logins.Login(f"http://127.0.0.1:{free_port()}", "key"))
    with local_server_if_needed() as started:
        assert started is None


def test_a_typed_key_is_not_echoed(team, bare, ann):
    ours, theirs = pty.openpty()
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [*BATON, "login", team.server.url]
    with subprocess.Popen(command, env=clean_environment(), start_new_session=True, **terminal) as process:
        os.close(theirs)
        shown = b""
        while b"Your key" not in shown or not shown.endswith(b": "):
            shown += os.read(ours, 1000)
        os.write(ours, f"{ann['token']}\n".encode())
        while b"You are" not in shown:
            shown += os.read(ours, 1000)
    os.close(ours)
    assert process.returncode == 0 and ann["token"].encode() not in shown
