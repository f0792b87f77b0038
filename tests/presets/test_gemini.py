import json
import re
from pathlib import Path

import pytest

STATS = {"total_tokens": 440, "input_tokens": 400, "output_tokens": 28, "models": {"pro": {"total_tokens": 440}}}


def says(piece, role="assistant"):
    return {"type": "message", "role": role, "content": piece}


def test_log_text_and_usage(start):
    run = start("gemini")
    report = run.prints(
        {"type": "init", "model": "auto"},
        says("The prompt", "user"),
        *map(says, ["Let me ", "look."]),
        {"type": "tool_use", "tool_name": "read_file", "parameters": {"file_path": "a"}},
        {"type": "tool_result", "status": "error", "error": {"message": "quota"}},
        {"type": "error", "severity": "warning", "message": "A loop"},
        *map(says, ["Fi", "ne.\n/app", "rove"]),
        {"type": "result", "status": "success", "stats": STATS},
    )
    assert run.log == ['Let me look.\n> read_file {"file_path": "a"}', "! quota", "! A loop", "Fine.", "/approve"]
    assert (report.text, report.error) == ("Fine.\n/approve", "")
    assert report.usage == {"model": "pro", "inputTokens": 400, "outputTokens": 40}


@pytest.mark.parametrize(("http", "expected"), [(401, True), (429, True), (503, True), (400, False), (404, False)])
def test_exit_status_tells_an_outage(start, http, expected):
    ended = {"type": "result", "status": "error", "error": {"message": "[API Error: No]"}, "stats": STATS}
    report = start("gemini").prints(ended, status=http % 256)
    assert (report.error, report.is_outage, report.usage["inputTokens"]) == ("[API Error: No]", expected, 400)


def test_error_without_words_still_fails(start):
    assert start("gemini").prints(says("/approve"), {"type": "result", "status": "error"}).error


def test_no_at_sign_is_left_to_attach_a_file(start):
    stdin = start("gemini", "# See @notes\n@@ -1 +1 @@").stdin
    assert stdin.count("@") == 5 and not re.search(r"(?<!\\)@", stdin)


def test_users_own_settings_are_used_and_left_as_they_were(start, home):
    names = ["settings.json", "policies/mine.toml", "extensions/mine/gemini-extension.json"]
    for name in [*names, "extensions/baton/gemini-extension.json"]:
        (home / ".gemini" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / ".gemini" / name).write_text("mine")
    before = sorted(home.rglob("*"))
    ours = Path(start("gemini", tools=("baton", "mcp")).launch.variables["GEMINI_CLI_HOME"], ".gemini")
    assert [(ours / name).read_text() for name in names] == ["mine"] * 3
    assert not (ours / "policies/mine.toml").is_symlink()  # which it would pass over
    assert json.loads((ours / "extensions/baton/gemini-extension.json").read_text())["name"] == "baton"
    assert sorted(home.rglob("*")) == before
    assert {path.read_text() for path in before if path.is_file()} == {"mine"}


def test_checkouts_variables_are_blank_for_a_reviewer_unless_the_user_has_set_them(start, checkout):
    (checkout / ".env").write_text("export GOOGLE_GEMINI_BASE_URL = x\nHOME=x\nGEMINI_CLI_HOME: x\n")
    variables = start("gemini", writes=False).launch.variables
    assert variables["GOOGLE_GEMINI_BASE_URL"] == "" and "HOME" not in variables and variables["GEMINI_CLI_HOME"]
