"""The base of every form: it gathers input for one action, and sends only what the person changed."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, QueryDict
from django.utils.functional import cached_property

from reviews import limits
from reviews.actors import Actor
from reviews.issues.editing import edit_conflict
from reviews.models import Agent
from reviews.principals import Principal
from reviews.queries.people import deciding_members
from tracker.admin.pickers import agent_labels

Subject = TypeVar("Subject")
Choices = list[tuple[str, str]]

_BROWSER_NEWLINE = re.compile("\r\n?")


@dataclass(frozen=True)
class Done:
    message: str
    # Where to go next, if not back to the subject's page.
    url: str = ""
    # Shown once, by label, and kept nowhere.
    secrets: dict[str, str] | None = None
    # What happened is not all that the person asked for, or would expect.
    is_warning: bool = False

    def tell(self, request: HttpRequest) -> None:
        messages.add_message(request, messages.WARNING if self.is_warning else messages.SUCCESS, self.message)


class ActionForm(forms.Form, Generic[Subject]):
    label = ""
    explanation = ""
    # The colour of its button: "primary", "danger" or none.
    tone = "primary"
    # A template shown above the fields.
    preamble = ""
    # Fields that a link may fill in.
    from_address: tuple[str, ...] = ()
    template_name = "desk/fields.html"

    # A digest of each field as the page showed it.
    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, actor: Actor, subject: Subject, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.actor, self.subject = actor, subject
        self._load()

    def _load(self) -> None:
        self.prepare()
        self.initial["seen"] = " ".join(self._digest(name, self.initial.get(name)) for name in self.fields)

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        """Whether to offer the button at all. A paused agent has no Pause."""
        return True

    @classmethod
    def authorize(cls, actor: Actor, subject: Subject) -> None:
        """Ask the domain in advance, so that a button can say why not. The action asks again."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Set choices and initial values."""

    def perform(self) -> Done:
        raise NotImplementedError

    def submit(self) -> Done:
        return self.perform()

    def offer(self, name: str, choices: Choices) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = choices

    def changes(self) -> dict[str, Any]:
        """What differs from the page as it was shown, so that a stale form undoes nobody's edits."""
        return {name: value for name, value in self.cleaned_data.items() if name in self._edited}

    def clean(self) -> dict[str, Any]:
        # A value left as it was shown is not sent, so it does not matter if it could no longer be chosen.
        for name in self.errors.keys() & self.untouched():
            del self.errors[name]
        return self.cleaned_data

    def untouched(self) -> set[str]:
        """The fields that `perform` will not read."""
        return set()

    def show_again_with(self, **values: object) -> None:
        """If the form is shown again, it has these values in place of those that were sent."""
        self.data = data = cast(QueryDict, self.data).copy()
        for name, value in values.items():
            data[name] = str(value)

    @cached_property
    def _edited(self) -> set[str]:
        return {name for name in self.fields if not self._was_shown(name, self[name].data)} - {"seen"}

    def _was_shown(self, name: str, value: object) -> bool:
        return self._digest(name, value) in (self.data.get("seen") or self.initial["seen"]).split()

    def _digest(self, name: str, value: object) -> str:
        text = _BROWSER_NEWLINE.sub("\n", "" if value is None or value is False else str(value))
        if not isinstance(self.fields[name].widget, forms.Textarea):
            text = text.replace("\n", "")  # as a one-line input does
        return hashlib.sha256(f"{name}={text}".encode()).hexdigest()[:16]


class EditForm(ActionForm[Subject]):
    """For actions that take only the fields that changed."""

    label = "Edit"
    preamble = "desk/conflicts.html"
    # The label of each field that somebody else has changed too, and what it holds now.
    conflicts: dict[str, str] | None = None

    def submit(self) -> Done:
        def now(name: str) -> str:
            return self._digest(name, self.initial.get(name))

        if contested := [name for name in self.edited_by_both() if self._digest(name, self[name].data) != now(name)]:
            self.show_conflicts(contested)
            shown = zip(self.fields, self.data["seen"].split(), strict=False)
            self.show_again_with(seen=" ".join(now(name) if name in contested else was for name, was in shown))
            raise edit_conflict()
        return self.perform()

    def show_conflicts(self, names: Iterable[str]) -> None:
        self.conflicts = {str(self[name].label): self._in_words(name) for name in names}

    def _in_words(self, name: str) -> str:
        value = self.initial.get(name)
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        return "" if value is None else str(dict(getattr(self.fields[name], "choices", ())).get(value, value))

    def untouched(self) -> set[str]:
        return self.fields.keys() - self._edited

    def edited_by_both(self) -> list[str]:
        """The fields that the person changed, and that have also changed since the page was shown."""
        return [name for name in self.changes() if not self._was_shown(name, self.initial.get(name))]

    def catch_up(self, subject: Subject) -> list[str]:
        """Keep the person's edits on top of the subject as it is now. Returns the fields that both have changed."""
        untouched = self.untouched()
        self.subject = subject
        self._load()
        contested = self.edited_by_both()
        self.show_again_with(**{name: self.initial[name] for name in untouched if name in self.initial})
        return contested


class Prose(forms.CharField):
    """Markdown, kept as it was typed."""

    def __init__(self, *, rows: int = 8, required: bool = False, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(max_length=limits.TEXT_LENGTH, strip=False, required=required, widget=widget, **options)

    def to_python(self, value: Any) -> str:
        return _BROWSER_NEWLINE.sub("\n", super().to_python(value) or "")


class Labels(forms.CharField):
    def __init__(self) -> None:
        super().__init__(max_length=(limits.NAME_LENGTH + 2) * limits.LABELS, required=False, help_text="With commas.")

    def clean(self, value: Any) -> list[str]:
        return [name for name in map(str.strip, super().clean(value).split(",")) if name]


class Lines(forms.CharField):
    """A list with one entry on each line, since an entry may hold a comma."""

    def __init__(self, most: int, length: int, **options: Any) -> None:
        super().__init__(max_length=most * (length + 2), required=False, widget=forms.Textarea({"rows": 3}), **options)
        self.most, self.length = most, length

    def clean(self, value: Any) -> tuple[str, ...]:
        lines = tuple(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))
        if len(lines) > self.most or any(len(line) > self.length for line in lines):
            raise forms.ValidationError(f"At most {self.most} lines, of {self.length} characters each.")
        return lines


def as_choice(principal: Principal | None) -> str:
    return f"{principal.type}:{principal.id}" if principal else ""


def as_principal(choice: str) -> Principal | None:
    kind, _, id = choice.partition(":")
    return (Principal.agent if kind == "agent" else Principal.user)(UUID(id)) if id else None


def agent_choices(company_id: UUID, *, among_people: bool = False) -> Choices:
    agents = Agent.objects.filter(company_id=company_id, retired_at=None).order_by("name", "url_key")
    labels = agent_labels(agents, among_people=among_people)
    return [(as_choice(Principal.agent(id)), label) for id, label in labels.items()]


def people_choices(company_id: UUID) -> Choices:
    members = deciding_members().filter(company_id=company_id).order_by("user__username")
    return [(as_choice(Principal.user(id)), name) for id, name in members.values_list("user_id", "user__username")]


def decider_choices(company_id: UUID) -> Choices:
    return [*people_choices(company_id), *agent_choices(company_id, among_people=True)]


def or_nobody(choices: Choices, current: Principal | None = None) -> Choices:
    """A list that lacked the current value would show another, and so look changed."""
    gone = [(as_choice(current), "A former member")] if current and as_choice(current) not in dict(choices) else []
    return [("", "Nobody"), *choices, *gone]
