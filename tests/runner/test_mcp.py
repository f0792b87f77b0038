import asyncio
import json
import sys

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.server.mcpserver.exceptions import ToolError


def test_an_mcp_client_under_baton_run_works_an_issue_and_sees_refusals_as_errors(team):
    issue = team.issue(team.agent("Qa"))
    words = ["-m", "tracker", "run", "--issue", issue, "--", sys.executable, "-m", "tracker", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=words, env=team.environment())

    async def converse():
        with (team.directory / "log").open("w") as log:
            async with stdio_client(server, log) as streams, ClientSession(*streams) as session:
                assert issue in (await session.initialize()).instructions

                async def call(tool, refused=False, **arguments):
                    result = await session.call_tool(tool, arguments)
                    assert result.is_error == refused, result
                    return result.content[0].text if refused else json.loads(result.content[0].text)

                assert len((await session.list_tools()).tools) == 25
                assert [row["identifier"] for row in await call("inbox")] == [issue]
                child = await call("create_issue", title="Follow-up", parent=issue, reviewers=["Qa"])
                assert [row["id"] for row in await call("list_issues", statuses=["todo"])] == [child["id"]]
                await call("comment", issue=issue, text='["looks like JSON"]')
                assert (await call("show_issue", issue=issue))["comments"][-1]["body"] == '["looks like JSON"]'
                assert (await call("submit", issue=issue, revision="r1"))["status"] == "in_review"
                assert "self_review" in await call("approve", refused=True, issue=issue, reason="Mine")
                assert "self_review" in await call("request_changes", refused=True, issue=issue, reason="Mine")
                findings = [{"path": "a.py", "line": 1, "body": "Mine"}]
                assert "self_review" in await call("approve", refused=True, issue=issue, reason="x", findings=findings)
                raised = await call("add_finding", issue=issue, text="To do", path="a.py", line=2)
                await call("reply_to_finding", finding=raised["id"], text="Done")
                assert (await call("list_findings", issue=issue))[0]["replies"][0]["body"] == "Done"
                assert "not_found" in await call("show_change", refused=True, issue=issue)
                assert "forbidden" in await call("add_agent", refused=True, name="Twin")

    asyncio.run(asyncio.wait_for(converse(), 60))


def test_an_agent_asks_and_only_a_person_answers(team, call):
    issue, person = team.issue(), {"key": team.server.credentials["token"]}
    asked = call(team.dev, "ask", issue=issue, text="Which?", options=["This", "That"])
    assert call(team.dev, "status")["waiting"]["issues"][0]["waitingFor"]["detail"] == "Which?"
    with pytest.raises(ToolError, match="Only a person"):
        call(team.dev, "answer", issue=issue, text="This")
    call(person, "answer", issue=issue, text="That", questionId=asked["id"])
    assert call(team.dev, "show_issue", issue=issue)["questions"][0]["answer"] == "That"


@pytest.mark.parametrize("spelling", ["opening_id", "openingId"])
@pytest.mark.parametrize(("tool", "status"), [("approve", "done"), ("request_changes", "in_progress")])
def test_a_verdict_is_bound_to_its_opening_under_either_spelling(team, call, spelling, tool, status):
    qa = team.agent("Qa")
    issue = team.issue(qa)
    stale = call(team.dev, "submit", issue=issue)["executionState"]["openingId"]
    call(qa, "request_changes", issue=issue, reason="It leaks")
    current = call(team.dev, "submit", issue=issue)["executionState"]["openingId"]

    with pytest.raises(ToolError, match="stage_changed"):
        call(qa, tool, issue=issue, reason="Read it", **{spelling: stale})
    assert team.read(issue)["status"] == "in_review"

    call(qa, tool, issue=issue, reason="Read it", **{spelling: current})
    assert team.read(issue)["status"] == status


@pytest.mark.parametrize("blockers", ["blocked_by", "blockedBy", "blockedByIssueIds"])
def test_an_issue_is_created_with_the_spellings_of_replies_and_flags(team, call, blockers):
    qa, blocker, parent = team.agent("Qa"), team.read(team.issue()), team.read(team.issue())
    fields = {"parentId": parent["id"], "assigneeAgentId": team.dev["id"], "assigneeUserId": None}

    created = call(team.dev, "create_issue", title="Next", reviewer="Qa", **fields, **{blockers: [blocker["id"]]})

    issue = team.read(created["id"])
    assert {name: issue[name] for name in fields} == fields
    assert [row["id"] for row in issue["blockedBy"]] == [blocker["id"]]
    assert issue["executionPolicy"]["stages"][0]["participants"][0]["agentId"] == qa["id"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reviwer": "Qa", "tags": []}, "does not know reviwer, tags. It takes title, "),
        ({"reviewer": "Qa", "reviewers": ["Dev"]}, "reviewer and reviewers disagree"),
    ],
)
def test_an_unknown_or_conflicting_argument_is_named_and_nothing_is_done(team, call, arguments, message):
    team.agent("Qa")
    with pytest.raises(ToolError, match=message):
        call(team.dev, "create_issue", title="Next", **arguments)
    assert call(team.dev, "list_issues") == []
