"""The spellings under which an MCP tool takes its arguments."""

from collections.abc import Mapping
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult
from pydantic.alias_generators import to_camel

# What the API and the command line call a parameter, where that is not just its camelCase.
_OTHER_NAMES = {
    "approvers": ("approver",),
    "assignee": ("assigneeAgentId", "assigneeUserId"),
    "blocked_by": ("blockedByIssueIds",),
    "finding": ("findingId", "id"),
    "issue": ("issueId", "identifier", "id"),
    "labels": ("label",),
    "opening_id": ("opening",),
    "parent": ("parentId",),
    "reason": ("comment",),
    "reviewers": ("reviewer",),
    "search": ("q",),
    "statuses": ("status",),
    "text": ("body",),
}


class StrictServer(MCPServer):
    """The SDK drops an argument that it does not know, so a misspelt guard would guard nothing."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        for tool in await self.list_tools():
            if tool.name == name:
                arguments = _by_parameter(name, tool.input_schema.get("properties", {}), arguments)
        return await super().call_tool(name, arguments, context)


def _by_parameter(tool: str, schemas: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    parameters = {
        spelling: name for name in schemas for spelling in (name, to_camel(name), *_OTHER_NAMES.get(name, ()))
    }
    if unknown := [spelling for spelling in arguments if spelling not in parameters]:
        known = ", ".join(schemas) or "no arguments"
        raise ToolError(f"Nothing was done: {tool} does not know {', '.join(unknown)}. It takes {known}.")
    values: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for spelling, value in arguments.items():
        if value is None:  # how a reply says "not set", as in one of assigneeAgentId and assigneeUserId
            continue
        name = parameters[spelling]
        # The SDK itself reads a list that was sent as JSON text.
        if schemas[name].get("type") == "array" and isinstance(value, str) and not value.lstrip().startswith("["):
            value = [value]
        if values.setdefault(name, value) != value:
            raise ToolError(f"Nothing was done: {spelt[name]} and {spelling} disagree. Pass only one of them.")
        spelt[name] = spelling
    return values
