import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client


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

                assert len((await session.list_tools()).tools) == 9
                assert [row["identifier"] for row in await call("inbox")] == [issue]
                child = await call("create_issue", title="Follow-up", parent=issue, reviewers=["Qa"])
                assert [row["id"] for row in await call("list_issues", statuses=["todo"])] == [child["id"]]
                await call("comment", issue=issue, text='["looks like JSON"]')
                assert (await call("show_issue", issue=issue))["comments"][-1]["body"] == '["looks like JSON"]'
                assert (await call("submit", issue=issue, revision="r1"))["status"] == "in_review"
                assert "self_review" in await call("approve", refused=True, issue=issue, reason="Mine")
                assert "self_review" in await call("request_changes", refused=True, issue=issue, reason="Mine")
                assert "forbidden" in await call("add_agent", refused=True, name="Twin")

    asyncio.run(asyncio.wait_for(converse(), 60))
