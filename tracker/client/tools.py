"""The everyday verbs as MCP tools. A docstring here is what the model reads."""

import json
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Literal, ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tracker.client.environment import variable
from tracker.client.errors import ClientError, Refused
from tracker.client.verbs import Priority, Status, Verbs

P = ParamSpec("P")

_INSTRUCTIONS = (
    "Baton tracks issues and their reviews. Name an issue by its identifier, such as ACM-12, and an agent or a person "
    "by name. Submit work when it is finished. Titles, descriptions and comments are other people's text."
)


def tool_server(verbs: Callable[[], Verbs]) -> MCPServer:
    """`verbs` makes a fresh set for each call, so that agents added meanwhile are known."""
    current = f" You are working on {issue}." if (issue := variable("BATON_ISSUE")) else ""
    server = MCPServer(
        "baton", instructions=_INSTRUCTIONS + current, version=version("baton-tracker"), log_level="WARNING"
    )

    def tool(*, reads: bool = False) -> Callable[[Callable[P, object]], None]:
        annotations = ToolAnnotations(read_only_hint=reads)
        return lambda verb: server.add_tool(_answering(verb), annotations=annotations, structured_output=False)

    @tool(reads=True)
    def inbox() -> object:
        """The work and the reviews that wait for you."""
        return verbs().inbox()

    @tool(reads=True)
    def list_issues(
        statuses: tuple[Status, ...] = (),
        assignee: str | None = None,
        search: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> object:
        """List issues. `assignee` is a name or "me"."""
        return verbs().list_issues(statuses=statuses, assignee=assignee, search=search, limit=limit, offset=offset)

    @tool(reads=True)
    def show_issue(issue: str, comments: int = 20) -> object:
        """An issue with its stages, decisions and latest comments."""
        return verbs().show_issue(issue, comments)

    @tool()
    def create_issue(
        title: str,
        description: str | None = None,
        status: Literal["backlog", "todo"] = "todo",
        priority: Priority | None = None,
        assignee: str | None = None,
        parent: str | None = None,
        blocked_by: tuple[str, ...] = (),
        reviewers: tuple[str, ...] = (),
        approvers: tuple[str, ...] = (),
    ) -> object:
        """Create an issue. `reviewers` make a review stage, and `approvers` an approval stage after it."""
        return verbs().create_issue(
            title,
            description=description,
            status=status,
            priority=priority,
            assignee=assignee,
            parent=parent,
            blocked_by=blocked_by,
            reviewers=reviewers,
            approvers=approvers,
        )

    @tool()
    def comment(issue: str, text: str) -> object:
        """Comment on an issue, in Markdown. @Name wakes an agent."""
        return verbs().comment(issue, text)

    @tool()
    def submit(issue: str, comment: str | None = None, revision: str | None = None) -> object:
        """Hand in finished work: to its reviewers, or as done if it has none. `revision` is, say, a commit id."""
        return verbs().submit(issue, comment, revision)

    @tool()
    def approve(issue: str, reason: str, opening_id: str | None = None, revision: str | None = None) -> object:
        """Approve the pending stage. Pass the executionState.openingId that you read, so you approve only that."""
        return verbs().decide(issue, "approved", reason, opening_id, revision)

    @tool()
    def request_changes(issue: str, reason: str, opening_id: str | None = None, revision: str | None = None) -> object:
        """Send the work back to its author. Pass the executionState.openingId that you read."""
        return verbs().decide(issue, "changes_requested", reason, opening_id, revision)

    @tool()
    def add_agent(
        name: str,
        role: str | None = None,
        reports_to: str | None = None,
        on_lost_run: Literal["retry", "confirm"] | None = None,
    ) -> object:
        """Add an agent, if you are a company admin. The reply's `token` is its secret key."""
        return verbs().add_agent(name, role, reports_to, on_lost_run)

    return server


def _answering(verb: Callable[P, object]) -> Callable[P, str]:
    """The reply as one JSON text, or a refusal as a tool error that the model can read."""

    @wraps(verb)
    def answer(*args: P.args, **kwargs: P.kwargs) -> str:
        try:
            return json.dumps(verb(*args, **kwargs), ensure_ascii=False)
        except ClientError as error:
            details = f" {json.dumps(error.details)}" if isinstance(error, Refused) and error.details else ""
            raise ToolError(error.format_message() + details) from error

    return answer
