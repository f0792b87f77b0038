"""How a run's log shows what a CLI did, whichever CLI it is."""

import json

LONGEST_ENTRY = 4000
LONGEST_DETAIL = 500


def clipped(text: str, limit: int = LONGEST_ENTRY) -> str:
    """Keeps both ends, since a command's output usually ends in its result."""
    gap = " [...] "
    half = (limit - len(gap)) // 2
    return text if len(text) <= limit else text[:half] + gap + text[-half:]


def called(tool: str, arguments: object) -> str:
    if isinstance(arguments, dict) and isinstance(arguments.get("command"), str):
        return ran(arguments["command"])
    return f"> {tool} {clipped(json.dumps(arguments, ensure_ascii=False), LONGEST_DETAIL)}"


def ran(command: str) -> str:
    return f"$ {clipped(command, LONGEST_DETAIL)}"


def failed(why: object) -> str:
    return f"! {clipped(str(why).strip(), LONGEST_DETAIL)}"


def last_line(errors: str) -> str:
    """Why a CLI could not start. Earlier lines of its standard error are warnings."""
    return clipped(errors.strip().rpartition("\n")[2])
