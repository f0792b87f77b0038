import pytest

TOKENS = {"input": 60, "output": 7, "reasoning": 3, "cache": {"write": 5, "read": 35}}
STEP = {"type": "step_finish", "part": {"tokens": TOKENS, "cost": 0.11}}
# At 07:13:54.
BEGAN = {"type": "step_start", "timestamp": 1798701234270}


def error(name, **data):
    return {"type": "error", "error": {"name": name, "data": {"message": "No", **data}}}


def test_log_text_and_usage(start):
    run = start("opencode")
    refused = {"status": "error", "input": {"command": "make"}, "error": "quota"}
    report = run.prints(
        error("ContextOverflowError"),
        BEGAN,
        {"type": "tool_use", "part": {"tool": "bash", "state": refused}},
        STEP,
        {"type": "text", "part": {"text": "Done"}},
        STEP,
    )
    assert run.log == ["! ContextOverflowError: No", "$ make\n! quota", "Done"]
    assert (report.text, report.error) == ("Done", "")
    assert report.usage == {"inputTokens": 200, "outputTokens": 20, "costUsd": 0.22}


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (error("APIError", statusCode=401, isRetryable=False), True),
        (error("APIError", isRetryable=True), True),
        (error("ProviderAuthError"), True),
        (error("APIError", statusCode=400, isRetryable=False), False),
        (error("UnknownError"), False),
    ],
)
def test_error_counts_whatever_the_exit_status(start, event, expected):
    report = start("opencode").prints(STEP, event)
    assert report.error and (report.is_outage, report.usage["costUsd"]) == (expected, 0.11)


@pytest.mark.parametrize(("time", "expected"), [("07:13:55", True), ("07:13:53", False)])
def test_stopped_during_a_retry_is_an_outage_unless_that_passed(start, time, expected):
    errors = (
        f'timestamp=2026-12-31T{time}.000Z level=ERROR message="stream error" mode=primary error.error="Rate limit"'
    )
    assert start("opencode").prints(BEGAN, status=-15, errors=errors).is_outage == expected


def test_line_that_it_adds_to_the_projects_settings_is_taken_out(start, checkout):
    (checkout / "opencode.json").write_text('{"a": 1}')
    run = start("opencode")
    (checkout / "opencode.json").write_text('{\n  "$schema": "https://opencode.ai/config.json","a": 2}')
    run.prints()
    assert (checkout / "opencode.json").read_text() == '{"a": 2}'


def test_reviewer_starts_outside_a_checkout_that_may_hold_plugins(start, checkout):
    assert "--dir" not in start("opencode", writes=False).launch.arguments
    (checkout / ".opencode").mkdir()
    run = start("opencode", writes=False)
    assert f"--dir {run.task.scratch}" in run.arguments and str(checkout.resolve()) in run.stdin
