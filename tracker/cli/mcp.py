"""`baton mcp`."""

from importlib.util import find_spec

import click

from tracker.cli.everyday import company_option
from tracker.client.environment import everyday_client
from tracker.client.verbs import Verbs


@click.command()
@company_option
@click.option("--without", metavar="TOOL", multiple=True, help="Leave this tool out. Can be repeated.")
def mcp(company: str | None, without: tuple[str, ...] = ()) -> None:
    """Offer Baton's verbs to an MCP client, over standard input and output.

    It acts as BATON_TOKEN, which `baton run` and `baton work` set, or else as BATON_AGENT_KEY.
    """
    if find_spec("mcp") is None:
        raise click.ClickException("This command needs the MCP SDK: pip install 'baton-tracker[mcp]'")
    from mcp.server.mcpserver.exceptions import ToolError

    from tracker.client.tools import tool_server

    # A model must never become the admin because a variable was lost on the way.
    client = everyday_client(first_login=False)
    server = tool_server(lambda: Verbs(client, company))
    for name in dict.fromkeys(without):
        try:
            server.remove_tool(name)
        except ToolError:
            raise click.UsageError(f"There is no tool {name!r} to leave out.") from None
    if "submit" in without and "close_issue" not in without:
        server.remove_tool("close_issue")  # closing submits
    server.run()
