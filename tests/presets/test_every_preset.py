import json
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tracker.presets import PRESETS
from tracker.presets.log import LONGEST_ENTRY
from tracker.presets.outages import is_outage
from tracker.presets.usage import Usage

UNGUARDED = {
    "claude": "--dangerously-skip-permissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox",
    "gemini": "yolo",
    "opencode": "--auto",
}
READ_ONLY = {
    "claude": "--tools=Read,Grep,Glob --setting-sources=user --strict-mcp-config",
    "codex": "--sandbox read-only",
    "gemini": "--approval-mode default",
    "opencode": "--agent baton-reviewer",
    "aider": "--chat-mode=ask --dry-run",
}
WITH_EVENTS = list(UNGUARDED)
TOOLS = {"tools": ("/a b/python", "mcp"), "tool_variables": ("BATON_TOKEN",)}


@pytest.mark.parametrize("name", UNGUARDED)
def test_safeguards_are_off_only_for_an_author_whose_file_says_so(start, name):
    assert UNGUARDED[name] in start(name, skip_permissions=True).launch.arguments
    assert UNGUARDED[name] not in start(name).launch.arguments
    assert UNGUARDED[name] not in start(name, writes=False, skip_permissions=True).launch.arguments


@pytest.mark.parametrize("name", PRESETS)
def test_only_a_reviewer_is_read_only(start, name):
    assert READ_ONLY[name] in start(name, writes=False, skip_permissions=True).arguments
    assert READ_ONLY[name] not in start(name).arguments


@pytest.mark.parametrize("name", PRESETS)
def test_users_flags_come_last_and_a_model_is_never_an_option(start, name):
    arguments = start(name, model="--odd", arguments=("--mine", "1")).launch.arguments
    assert arguments[-2:] == ["--mine", "1"] and "--model=--odd" in arguments


@pytest.mark.parametrize("writes", [True, False])
@pytest.mark.parametrize("name", PRESETS)
def test_prompt_and_token_stay_out_of_arguments_and_nothing_enters_the_checkout(start, checkout, name, writes):
    run = start(name, "# Zebra", writes, schema={"type": "object"}, **TOOLS)
    passed = run.arguments + str(run.launch.variables)
    files = "".join(path.read_text() for path in run.task.scratch.rglob("*") if path.is_file())
    assert "Zebra" in run.stdin and "Zebra" not in passed
    assert "the-token" not in passed + files
    assert ("/a b/python" in passed + files) == PRESETS[name].has_tools
    assert not list(checkout.iterdir())


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize(
    "line",
    ["plain", "[1]", "{}", "null", '{"type": "new"}', '{"type": []}', '{"type": "result"}', '{"type": "error"}', "{"],
)
def test_what_is_not_understood_is_shown_as_it_is(start, name, line):
    assert start(name).preset.read(line) == line


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("line", ["x" * 100_000, "[" * 100_000], ids=["long", "deep"])
def test_an_entry_is_bounded(start, name, line):
    assert 0 < len(start(name).preset.read(line)) <= LONGEST_ENTRY


KINDS = "assistant user result system error message text tool_use step_start step_finish init item.completed"
KEYS = "message content text error errors result is_error item part usage stats models model modelUsage role timestamp"
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", *KINDS.split(), "agent_message"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", *KEYS.split()]), inner),
    max_leaves=5,
)
EVENT = st.fixed_dictionaries({"type": st.sampled_from(KINDS.split())}, optional=dict.fromkeys(KEYS.split(), ANYTHING))


@settings(max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(event=EVENT)
def test_no_shape_of_event_raises_or_spoils_the_report(start, event):
    for name in WITH_EVENTS:
        run = start(name)
        report = run.prints(event, status=1)
        assert all(isinstance(text, str) for text in [report.text, report.error, *run.log])
        json.dumps(report.usage, allow_nan=False)


@pytest.mark.parametrize("name", WITH_EVENTS)
def test_cli_that_cannot_start_is_judged_by_its_last_words(start, name):
    assert start(name).prints(status=1, errors="A warning\nNot logged in\n").is_outage
    report = start(name).prints(status=2, errors="Warning: rate limit is near\nUnknown option --x\n")
    assert (report.error, report.is_outage) == ("Unknown option --x", False)
    assert not start(name).prints(errors="429 Too Many Requests, retrying").error


@pytest.mark.parametrize(
    ("error", "status", "expected"),
    [
        ("unexpected status 401 Unauthorized", None, True),
        ("exceeded retry limit, last status: 429", None, True),
        ("API Error: 529", None, True),
        ("You've hit your usage limit.", None, True),
        ("Connection failed: error sending request", None, True),
        ("Your access token could not be refreshed", None, True),
        ("anything", 503, True),
        ("API key not valid. Please pass a valid API key.", 400, True),
        ("Unknown field quota in the request", 400, False),
        ("unexpected status 404: no model called rate-limit", None, False),
        ("The prompt is too long: 429 000 tokens, 500 over", None, False),
        ("Reached the most turns", None, False),
    ],
)
def test_outage_or_failure(error, status, expected):
    assert is_outage(error, status) == expected


def test_usage_adds_amounts_and_leaves_out_the_rest():
    usage = Usage()
    usage.add(read=[1, 2, None, "3", True, -4], written=[math.nan, math.inf], cost=0.1)
    usage.add(read=[4], cost=0.2)
    assert usage.as_json() == {"inputTokens": 7, "costUsd": 0.3}
