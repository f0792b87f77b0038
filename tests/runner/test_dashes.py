import json

import click
import pytest

from tracker.cli.main import main

TEXTS = [
    "- a.py:1 Remove the TODO",
    "- one\n- two",
    "-\tone",
    "-- signed, Ann",
    "-- ",
    "---",
    "---\ntitle: x\n---",
    "-1 from me",
    "-1",
    "-> x",
    "-->",
    "- a=b",
    "--json is broken",
    "-f is the wrong flag",
    "-h shows nothing",
    "-修复支付",
]


def parsed(*words):
    """The parameters that the command would be called with."""
    context = main.make_context("baton", [words[0]])
    command, rest = main, list(words)
    while isinstance(command, click.Group):
        name, command, rest = command.resolve_command(context, rest)
    return command.make_context(name, rest, parent=context).params


@pytest.mark.parametrize(
    "words",
    [
        *(f"{name} A-1" for name in ("comment", "submit", "approve", "request-changes", "ask", "answer")),
        *(f"{name} A-1" for name in ("finding", "reply", "close", "reopen")),
        "delegate A-1 ann",
        "create",
    ],
)
def test_a_text_may_start_with_a_dash_wherever_it_stands(words):
    name, *arguments = words.split()
    for text in TEXTS:
        for line in (*arguments, text, "--json"), ("--json", *arguments, text), ("--json", *arguments, "--", text):
            found = parsed("issue", name, *line)
            assert (found.get("text") or found["title"], found["as_json"]) == (text, True)


def test_options_keep_their_values():
    found = parsed("issue", "create", "-d", "- one", "-lbug", "- Title", "--label=- two", "-aCode Reviewer")
    assert (found["title"], found["description"], found["assignee"]) == ("- Title", "- one", "Code Reviewer")
    assert found["labels"] == ("bug", "- two")
    assert parsed("issue", "comment", "A-1", "--", "--json")["text"] == "--json"
    assert parsed("run", "grep", "- x", "-r", "--", "a")["command"] == ("grep", "- x", "-r", "--", "a")


@pytest.mark.parametrize(
    "mistake", ["--jsno", "-j", "-json", "---json", "--revison=a b", "--revision abc", "-?", "--étage", "--revision"]
)
def test_a_mistyped_option_is_never_text(mistake):
    for text in (), ("- fine",):
        with pytest.raises(click.UsageError):
            parsed("issue", "approve", "A-1", *text, mistake)


def test_a_bullet_is_posted_and_a_mistake_is_not(team, baton):
    issue = json.loads(baton("issue", "create", "- Title", "--json"))["identifier"]
    baton("issue", "comment", issue, "- one\n- two")
    assert "No such option" in baton("issue", "comment", issue, "--jsno", exit_code=2)
    assert [comment["body"] for comment in team.get(f"/issues/{issue}/comments")] == ["- one\n- two"]
