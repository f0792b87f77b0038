"""Small pieces of HTML that lists, pages and the timeline share. All of them escape what they are given."""

from datetime import datetime, timedelta

from django.db.models import Model
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import capfirst

from reviews.models import Agent, Issue, Person

TONES = {
    "good": {"done", "approved", "active", "succeeded", "resolved", "applied", "delivered", "decided", "merged"},
    "busy": {"in_progress", "running", "applying", "unwinding", "started"},
    "wait": {"in_review", "pending", "open", "paused", "changes_requested", "high", "unmapped", "fenced", "stale"},
    "bad": {
        "blocked",
        "blocking",
        "failed",
        "timed_out",
        "uncertain",
        "critical",
        "escalated",
        "undo_failed",
        "malformed",
        "over_budget",
    },
}
UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))


def words(code: str) -> str:
    return capfirst(code.replace("_", " "))


def pill(code: str, label: str = "") -> str:
    tone = next((tone for tone, codes in TONES.items() if code in codes), "plain")
    return format_html('<span class="pill {}">{}</span>', tone, label or words(code)) if code else ""


def mono(text: object) -> str:
    return format_html("<code>{}</code>", text) if text else ""


def url_of(row: Model, action: str = "") -> str:
    page = reverse(
        f"admin:reviews_{row._meta.model_name}_page", args=[row.identifier if isinstance(row, Issue) else row.pk]
    )
    return f"{page}{action}/" if action else page


def list_url(model: type[Model]) -> str:
    return reverse(f"admin:reviews_{model._meta.model_name}_changelist")


def link(row: Model | None, label: object = "") -> str:
    if isinstance(row, Issue) and not label:
        label = format_html('<span class="key">{}</span> {}', row.identifier, row.title)
    return format_html('<a href="{}">{}</a>', url_of(row), label or row) if row else ""


def badge(name: str, kind: str) -> str:
    """`kind` is "agent", "user" or "system"."""
    return format_html('<span class="who {}"><i aria-hidden="true">{}</i>{}</span>', kind, name[:1].upper(), name)


def who(agent: Agent | None, user: Person | None = None) -> str:
    if agent:
        return link(agent, badge(agent.name, "agent"))
    return badge(user.username, "user") if user else ""


def span(length: timedelta) -> str:
    """Its two largest units, such as "3 h 20 min". Seconds show only under a minute."""
    left = max(int(length.total_seconds()), 0)
    parts: list[str] = []
    for unit, size in UNITS:
        count, left = divmod(left, size)
        if parts or count:
            parts.append(f"{count} {unit}" if count and not (parts and unit == "s") else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def _time(moment: datetime, text: str) -> str:
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


def when(moment: datetime | None) -> str:
    if moment is None:
        return ""
    age = timezone.now() - moment
    return _time(moment, f"in {span(-age)}" if age < -timedelta(seconds=1) else f"{span(age)} ago")


def since(moment: datetime | None) -> str:
    return _time(moment, span(timezone.now() - moment)) if moment else ""
