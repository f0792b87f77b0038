"""These events follow the types of Anthropic's Agent SDK. None was recorded."""

import json

import pytest

USED = {"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 5, "output_tokens": 10}
RETRY = {"type": "system", "subtype": "api_retry", "error": "overloaded", "error_status": 529}


def says(content, message="m1", **more):
    block = {"type": "text", "text": content} if isinstance(content, str) else content
    return {"type": "assistant", "message": {"id": message, "content": [block], "usage": USED}, **more}


def result(**fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": "Done", **fields}


def test_log_text_verdict_and_usage(start):
    run = start("claude", writes=False, schema={"type": "object"})
    used = {"inputTokens": 1, "cacheReadInputTokens": 20, "cacheCreationInputTokens": 300, "outputTokens": 7}
    report = run.prints(
        {"type": "system", "subtype": "init", "model": "opus"},
        RETRY,
        says({"type": "tool_use", "name": "Bash", "input": {"command": "make"}}),
        {"type": "user", "message": {"content": [{"type": "tool_result", "is_error": True, "content": "quota"}]}},
        says("Done", "m2"),
        result(structured_output={"outcome": "approved"}, total_cost_usd=0.5, modelUsage={"opus": used, "small": used}),
    )
    assert run.log == ["! Retrying: overloaded", "$ make", "! quota", "Done"]
    assert (report.text, report.verdict, report.error) == ("Done", {"outcome": "approved"}, "")
    assert report.usage == {"model": "opus", "inputTokens": 642, "outputTokens": 14, "costUsd": 0.5}


def test_stopped_run_counts_each_message_once(start):
    report = start("claude").prints(says("a"), says("b"), says("rate limit", "m2"), status=143)
    assert report.usage == {"inputTokens": 200, "outputTokens": 20}
    assert report.error and not report.is_outage


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([result(is_error=True, api_error_status=429)], True),
        ([says("No", error="billing_error"), result(is_error=True, api_error_status=400)], True),
        ([RETRY], True),
        ([RETRY, says("Working"), result(is_error=True, subtype="error_max_turns", result=None)], False),
        ([says("Too long", error="invalid_request"), result(is_error=True, api_error_status=400)], False),
        ([says("Mend the rate limit"), result(is_error=True, result="Mend the rate limit")], False),
    ],
)
def test_outage_or_failure(start, events, expected):
    report = start("claude").prints(*events, status=1)
    assert report.error and report.is_outage == expected


def test_prompt_is_marked_as_not_typed_so_that_it_attaches_no_file(start):
    event = json.loads(start("claude", "# See\n@notes").stdin)
    assert (event["message"]["content"], event["client_composed"]) == ("# See\n@notes", True)
