"""The menu: daily work, then two pages that list the rest. A page that is not placed here is listed under Set-up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import capfirst

from reviews import models
from reviews.models.cascades import TreeHold
from reviews.models.forges import ForgeIdentity, IncomingDelivery, WebhookSource
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from tracker.admin import cells
from tracker.admin.access import actor_of


@dataclass(frozen=True)
class Entry:
    label: str
    url: str
    about: str = ""


@dataclass(frozen=True)
class Directory:
    """A page that lists others, and says what each is for."""

    label: str
    # In its address.
    name: str
    about: str
    # By heading: the model of each list, and its line.
    groups: Mapping[str, Mapping[Any, str]]

    @property
    def url(self) -> str:
        return reverse(f"admin:{self.name}")

    def __contains__(self, model: Any) -> bool:
        return any(model in lines for lines in self.groups.values())


DAILY = (models.Issue, models.Agent, models.Run)
HISTORY = Directory(
    "History",
    "history",
    "What has happened, across all issues.",
    {
        "What was said": {
            models.Decision: "Every vote and override, and who made it.",
            models.Comment: "What agents and people wrote, searchable by its words.",
            models.Document: "Plans and notes that belong to issues.",
        },
        "What was done": {
            models.Event: "Everything that happened, newest first.",
            models.Recovery: "Runs that were lost while they held an issue.",
            TreeHold: "Subtrees of issues that were paused, cancelled or restored.",
        },
    },
)
SET_UP = Directory(
    "Set-up",
    "setup",
    "What you set once, and change now and then.",
    {
        "Companies and people": {
            models.Company: "A company's default review stages, and the rules that add more.",
            models.Membership: "Who is in each company, and in which role.",
            models.Person: "Logins, with their passwords and e-mail addresses.",
            models.ApiKey: "The secrets with which agents and scripts call Baton.",
        },
        "Webhooks in": {
            WebhookSource: "The forges, chats and CI systems that tell Baton of reviews, pushes and checks.",
            ForgeIdentity: "Which person or agent each outside sender is.",
            IncomingDelivery: "What each source sent, and what came of it.",
        },
        "Webhooks out": {
            Subscription: "Your own servers that Baton tells of its events.",
            OutgoingDelivery: "What was sent to them, or is still owed.",
        },
    },
)


def directory_of(model: Any) -> Directory | None:
    return None if model in DAILY else HISTORY if model in HISTORY else SET_UP


def _entry(model: Any, about: str = "") -> Entry:
    return Entry(capfirst(model._meta.verbose_name_plural), cells.list_url(model), about)


def context(request: HttpRequest, registered: Iterable[Any]) -> dict[str, Any]:
    """The menu's groups, and the address of the entry that this page comes under."""
    board, costs = Entry("Board", reverse("admin:board")), Entry("Costs", reverse("admin:costs"))
    here = request.path
    for model in registered:
        if here.startswith(url := cells.list_url(model)):
            here = directory.url if (directory := directory_of(model)) else url
    return {"menu": [[board, *map(_entry, DAILY), costs], [HISTORY, SET_UP]], "menu_url": here}


def directory_view(request: HttpRequest, site: Any, pages: Mapping[Any, Any], directory: Directory) -> HttpResponse:
    unplaced = {m: page.about for m, page in pages.items() if directory_of(m) is directory and m not in directory}
    actor = actor_of(request)
    groups = {
        heading: [_entry(model, about) for model, about in lines.items() if pages[model].is_for(actor)]
        for heading, lines in {**directory.groups, "More": unplaced}.items()
    }
    shown = {**site.each_context(request), "title": directory.label, "about": directory.about, "groups": groups}
    return TemplateResponse(request, "desk/directory.html", shown)
