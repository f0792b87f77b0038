import json

import pytest

LIMITED = "litellm.RateLimitError: RateLimitError: OpenAIException - No"
REQUEST = "TO LLM 2026-12-31T07:14:10\n-------\nASSISTANT An example\n-------\nUSER # A task\n"


def answer(text):
    return "LLM RESPONSE 2026-12-31T07:14:11\n" + "".join(f"ASSISTANT {line}\n" for line in text.splitlines()) + "\n"


def test_text_and_usage_come_from_its_logs(start):
    run = start("aider")
    history = REQUEST + answer("Add a.py") + REQUEST + answer(f"{LIMITED}\n\n/approve")
    (run.task.scratch / "llm-history-file").write_text(history)
    sent = {"main_model": "gpt", "prompt_tokens": 100, "completion_tokens": 10, "cost": 0.25}
    events = [{"event": "launched"}, *[{"event": "message_send", "properties": sent}] * 2]
    (run.task.scratch / "analytics-log").write_text("\n".join(map(json.dumps, events)) + '\n{"cut')
    report = run.prints(LIMITED, "Retrying in 0.2 seconds...")
    assert (report.text, report.error) == (f"{LIMITED}\n\n/approve", "")
    assert report.usage == {"model": "gpt", "inputTokens": 200, "outputTokens": 20, "costUsd": 0.5}


@pytest.mark.parametrize(
    ("history", "line", "expected"),
    [
        (REQUEST + answer(""), LIMITED, True),
        (REQUEST, LIMITED, True),
        (REQUEST + answer(""), "litellm.BadRequestError: OpenAIException - Unknown field quota", False),
        (REQUEST + answer(LIMITED) + REQUEST + answer(""), LIMITED, False),
        ("", "Anything", False),
    ],
)
def test_no_answer_is_an_error_though_it_exits_with_0(start, history, line, expected):
    run = start("aider")
    (run.task.scratch / "llm-history-file").write_text(history)
    report = run.prints(line)
    assert report.error and (report.is_outage, report.text) == (expected, "")


def test_its_cache_is_removed(start, checkout):
    (checkout / ".aider.tags.cache.v4").mkdir()
    start("aider").prints()
    assert not list(checkout.iterdir())
