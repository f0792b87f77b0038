"""Whether an error is the provider's, and so no issue's fault."""

import re

_STATUSES = {401, 402, 403, 408, 429, *range(500, 600)}
# ASCII, so that a word also ends where Chinese or Japanese text begins.
_STATUS = re.compile(r"\b(?:status(?: code)?|http|api error|code)\W{1,4}([45]\d\d)\b", re.IGNORECASE | re.ASCII)
_WORDS = re.compile(
    r"""
    rate.?limit | too\ many\ requests | usage.?limit | quota | resource.?exhausted | billing | credit\ balance
    | out\ of\ credits | unauthori[sz]ed | unauthenticated | authenticat(e|ion) | auth\ method | api.?key
    | not\ logged\ in | (log|sign)\ ?in\ again | /login | (access|refresh)\ token
    | overloaded | high\ demand | at\ capacity | service.?unavailable | bad.?gateway | internal.?server
    | connection.?(error|refused|reset|failed) | (cannot|unable\ to)\ connect | fetch\ failed | waiting\ for\ network
    | error\ sending\ request | stream\ disconnected | request\ timed\ out | litellm\.Timeout
    | \b(ECONNREFUSED|ECONNRESET|ENOTFOUND|ETIMEDOUT|EAI_AGAIN|ENETUNREACH)\b
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
# With status 400, Google refuses a key and Anthropic an empty account.
_MISFILED = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|credit balance is too low")


def is_outage(error: str, status: object = None) -> bool:
    """`error` must be the CLI's own words: a model or a tool can print anything. An HTTP status outranks them."""
    if not isinstance(status, int) and (named := _STATUS.search(error)):
        status = int(named[1])
    if isinstance(status, int):
        return status in _STATUSES or bool(_MISFILED.search(error))
    return bool(_WORDS.search(error))
