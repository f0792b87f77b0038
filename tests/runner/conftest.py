import asyncio
import json
from contextlib import closing

import pytest
from click.testing import CliRunner
from mcp import Client
from mcp.server.mcpserver.exceptions import ToolError

from tests.runner.team import Team
from tracker.cli.main import main
from tracker.client import http
from tracker.client.tools import tool_server
from tracker.client.verbs import Verbs


@pytest.fixture
def team(live_server_process, tmp_path):
    with closing(Team(live_server_process, tmp_path)) as team:
        yield team


@pytest.fixture
def baton(team):
    """Runs an everyday command in this process: as the admin, or with `agent` or `token` as someone else.

    Returns its standard error if it is to fail, and else its output. `aside` chooses otherwise.
    """

    def invoke(*words, agent=None, token=None, input=None, exit_code=0, aside=None, **env):
        token = None if agent else token or team.server.credentials["token"]
        own = {"BATON_TOKEN": token, "BATON_COMPANY_ID": team.company["id"], "BATON_RUN_ID": None}
        result = CliRunner().invoke(main, words, input, team.environment(agent) | own | env, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stderr if (exit_code if aside is None else aside) else result.stdout

    return invoke


@pytest.fixture
def call(team):
    """Call one tool as an agent's client does. A tool error is raised as ToolError."""

    async def converse(agent, tool, arguments):
        async with Client(tool_server(lambda: Verbs(http.Client(team.server.url, agent["key"])))) as session:
            return await session.call_tool(tool, arguments)

    def call(agent, tool, /, **arguments):
        result = asyncio.run(converse(agent, tool, arguments))
        if result.is_error:
            raise ToolError(result.content[0].text)
        return json.loads(result.content[0].text)

    return call
