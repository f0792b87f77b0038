import json
import tomllib

THREAD = "01a2caf3-9339-7b63-a8f6-f8538359fc4c"
COMPLETED = {"type": "turn.completed", "usage": {"input_tokens": 400, "cached_input_tokens": 160, "output_tokens": 40}}
LIMITED = {"type": "error", "message": "exceeded retry limit, last status: 429 Too Many Requests"}


def item(kind, when="completed", **fields):
    return {"type": f"item.{when}", "item": {"type": kind, **fields}}


def test_log_text_and_usage(start):
    run = start("codex", model="gpt")
    report = run.prints(
        {"type": "thread.started", "thread_id": THREAD},
        LIMITED,
        item("command_execution", "started", command="make"),
        item("command_execution", status="failed", exit_code=2, aggregated_output="quota\n"),
        item("mcp_tool_call", "started", server="baton", tool="comment", arguments={"text": "hi"}),
        item("file_change", status="completed", changes=[{"path": "price"}]),
        item("agent_message", text='{"not": "asked for"}'),
        COMPLETED,
    )
    assert run.log[1:5] == ["$ make", "! exit 2: quota", '> baton.comment {"text": "hi"}', '> edit ["price"]']
    assert (report.text, report.verdict, report.error) == ('{"not": "asked for"}', None, "")
    assert report.usage == {"model": "gpt", "inputTokens": 400, "outputTokens": 40}


def test_verdict_is_the_last_message_of_a_turn_that_completed(start):
    approval = item("agent_message", text='{"outcome": "approved"}')

    def verdict(*events):
        return start("codex", writes=False, schema={"type": "object"}).prints(*events).verdict

    assert verdict(approval, COMPLETED) == {"outcome": "approved"}
    assert verdict(approval, item("agent_message", text="Or not"), COMPLETED) is None
    assert verdict(approval, LIMITED) is None


def test_failed_turn_is_shown_once_and_counted_from_the_threads_record(start, home):
    record = home / f".codex/sessions/2026/12/31/rollout-2026-12-31T07-14-50-{THREAD}.jsonl"
    record.parent.mkdir(parents=True)
    totals = [{"total_token_usage": {"input_tokens": count, "output_tokens": 1}} for count in (100, 200)]
    entries = [{"payload": {"type": "token_count", "info": info}} for info in [*totals, None]]
    record.write_text("\n".join(map(json.dumps, [{"type": "turn_context", "payload": {"model": "gpt"}}, *entries])))
    run = start("codex")
    began, failed = {"type": "thread.started", "thread_id": THREAD}, {"type": "turn.failed", "error": LIMITED}
    report = run.prints(began, LIMITED, failed, status=1)
    assert report.is_outage and len(run.log) == 1
    assert report.usage == {"model": "gpt", "inputTokens": 200, "outputTokens": 1}


def test_what_the_model_or_a_tool_says_is_no_outage(start):
    report = start("codex").prints(item("agent_message", text="rate limit"), status=1, errors="tool: rate limit")
    assert report.error and not report.is_outage


def test_odd_paths_survive_as_toml(start):
    command = ('/a "b"\\😀/python', "-m", "x")
    arguments = start("codex", tools=command).launch.arguments
    settings = tomllib.loads("\n".join(each.removeprefix("--config=") for each in arguments if "mcp_servers" in each))
    server = settings["mcp_servers"]["baton"]
    assert (server["command"], *server["args"]) == command
