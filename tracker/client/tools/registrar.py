"""Turning a function into a tool."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tracker.client.errors import ClientError, Refused

P = ParamSpec("P")


@dataclass(frozen=True)
class Registrar:
    server: MCPServer

    def __call__(self, *, reads: bool = False) -> Callable[[Callable[P, object]], None]:
        annotations = ToolAnnotations(read_only_hint=reads)
        return lambda verb: self.server.add_tool(_answering(verb), annotations=annotations, structured_output=False)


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
