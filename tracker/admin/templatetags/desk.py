from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from django import template

from reviews.models import Issue, WaitReason
from reviews.queries.queue import CAP
from tracker.admin import cells
from tracker.wording import rule_words

register = template.Library()

for cell in (cells.link, cells.mono, cells.pill, cells.since, cells.span, cells.url_of, cells.when, cells.words):
    register.filter(cell.__name__, cell)
register.filter("rule_words", rule_words)
register.simple_tag(cells.who)


@register.filter
def capped(count: int) -> str:
    return f"{CAP - 1}+" if count >= CAP else str(count)


@register.filter
def stage_of(issue: Issue) -> str:
    stages = issue.frozen_stage_ids
    if issue.stage_id not in stages:
        return ""
    return f"{issue.stage}, stage {stages.index(issue.stage_id) + 1} of {len(stages)}"


@register.filter
def gist(issue: Issue) -> str:
    """Of a log, the end says the most."""
    lines = issue.waiting_detail.splitlines()
    return " ".join(lines if issue.waiting_reason == WaitReason.QUESTION else lines[-2:])


@register.filter
def path_of(url: str) -> str:
    return urlsplit(url).path.strip("/")


@register.inclusion_tag("desk/buttons.html")
def button_row(*given: Any) -> dict[str, Any]:
    """Takes buttons and lists of them. Each reason for a button that cannot be used is said once."""
    buttons = [each for part in given if part for each in (part if isinstance(part, Iterable) else [part])]
    return {"buttons": buttons, "reasons": dict.fromkeys(each.why for each in buttons if each.why)}
