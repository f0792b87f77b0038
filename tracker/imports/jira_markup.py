"""The parts of Jira's wiki markup that have one clear spelling in Markdown. The rest stays as it is."""

import re
from collections.abc import Mapping

_CODE = re.compile(r"(?<!\{)\{(code|noformat)(?::([^{}\n]{0,200}))?\}")
_INLINE = re.compile(
    r"\{\{(?P<code>[^{}`\n]+)\}\}"
    r"|\[~(?:accountid:)?(?P<account>[^\[\]\s]+)\]"
    r"|\[(?P<label>[^\[\]|\n]+)\|(?P<url>https?://[^\[\]|\s()]+)(?:\|smart-\w+)?\]"
    r"|^h(?P<level>[1-6])\. "
    r"|^(?P<bullets>[#*]{1,6}) ",
    re.MULTILINE,
)


def markdown(text: str, names: Mapping[str, str]) -> str:
    """`names` gives people's names by their account ids."""

    def inline(found: re.Match[str]) -> str:
        if found["code"]:
            return f"`{found['code']}`"
        if found["account"]:
            return names.get(found["account"], found[0])
        if found["url"]:
            return f"[{found['label']}]({found['url']})"
        if found["level"]:
            return "#" * int(found["level"]) + " "
        return "   " * (len(found["bullets"]) - 1) + ("1. " if found["bullets"][-1] == "#" else "* ")

    parts, at = [], 0
    while (opening := _CODE.search(text, at)) and (end := text.find(f"{{{opening[1]}}}", opening.end())) >= 0:
        code = text[opening.end() : end].strip("\n")
        language = opening[2] if (opening[2] or "").isalnum() else ""
        fence = "`" * max((len(run) + 1 for run in re.findall("```+", code)), default=3)
        parts += [_INLINE.sub(inline, text[at : opening.start()]).strip("\n"), f"{fence}{language}\n{code}\n{fence}"]
        at = end + len(opening[1]) + 2
    rest = _INLINE.sub(inline, text[at:])
    return "\n".join(filter(None, [*parts, rest.strip("\n") if parts else rest]))
