"""A review policy as a form: a row of fields for each stage."""

from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django import forms

from reviews import limits
from reviews.models import StageType
from reviews.models.stages import MergeMethod
from reviews.policy.policies import Policy, Seat, Terms, changed_meanwhile
from reviews.policy.rules import DEFAULT_REVIEW_ROUNDS
from reviews.stages.kinds import KINDS
from tracker.admin import cells
from tracker.admin.forms import ActionForm, Choices, Lines, Subject, as_choice, as_principal, decider_choices

UNITS = [(86_400, "days"), (3_600, "hours"), (60, "minutes"), (1, "seconds")]


class StageForm(forms.Form):
    id = forms.UUIDField(required=False, widget=forms.HiddenInput)
    type = forms.ChoiceField(choices=StageType.choices, initial=StageType.REVIEW.value, label="Kind")
    participants = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, required=False)
    approvals_needed = forms.IntegerField(min_value=1, max_value=limits.PARTICIPANTS, initial=1)
    deadline = forms.IntegerField(min_value=1, max_value=limits.DEADLINE_SECONDS, required=False)
    unit = forms.TypedChoiceField(choices=UNITS, coerce=int, initial=3_600)
    stand_ins = forms.BooleanField(required=False, initial=True, label="Others may stand in for an agent")
    checks = Lines(
        limits.CHECKS, limits.CHECK_NAME_LENGTH, help_text="Their names, one on each line. Or tick who runs them."
    )
    auto = forms.BooleanField(
        required=False, label="Baton merges it. Otherwise a person does, or an agent that you tick"
    )
    method = forms.ChoiceField(choices=MergeMethod.choices, required=False, initial=MergeMethod.MERGE.value)

    def __init__(self, *args: Any, deciders: Choices, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A browser sends boxes in the order that it shows them, and the first participant is asked first.
        labels = dict.fromkeys(self.initial.get("participants", []), "A former member") | dict(deciders)
        chosen = [value for value in self["participants"].value() or [] if value in labels]
        field: Any = self.fields["participants"]
        field.choices = [(value, labels[value]) for value in dict.fromkeys([*chosen, *labels])]
        self.fields["unit"].widget.attrs["aria-label"] = "Unit of the deadline"

    def clean(self) -> None:
        kind = KINDS.get(self.cleaned_data.get("type", ""))
        if kind and kind.needs_participants and self.cleaned_data.get("participants") == []:
            self.add_error("participants", "Tick at least one participant, or remove the stage.")
        if (self.cleaned_data.get("deadline") or 0) * self.cleaned_data.get("unit", 1) > limits.DEADLINE_SECONDS:
            self.add_error("deadline", f"At most {cells.span(timedelta(seconds=limits.DEADLINE_SECONDS))}.")

    def terms(self) -> Terms:
        """The page hides the fields of other kinds, so they are left out."""
        given, kind = self.cleaned_data, KINDS[self.cleaned_data["type"]]
        given["method"] = given["method"] if given["auto"] else ""
        return Terms(
            type=given["type"],
            seats=tuple(Seat(holder) for choice in given["participants"] if (holder := as_principal(choice))),
            approvals_needed=given["approvals_needed"],
            stand_ins=given["stand_ins"] and kind.allows_stand_ins,
            deadline_seconds=given["deadline"] and given["deadline"] * given["unit"],
            id=given["id"],
            **{name: given[name] for name in kind.own_terms if given[name]},
        )


class _Stages(forms.BaseFormSet):  # type: ignore[type-arg]
    ordering_widget = deletion_widget = forms.HiddenInput


StageForms = forms.formset_factory(
    StageForm,
    _Stages,
    extra=0,
    can_order=True,
    can_delete=True,
    max_num=limits.STAGES,
    validate_max=True,
    absolute_max=3 * limits.STAGES,
)


def _initial(stage: Terms) -> dict[str, Any]:
    seconds = stage.deadline_seconds
    unit = next(size for size, _ in UNITS if seconds % size == 0) if seconds else 3_600
    return {
        "id": stage.id,
        "type": stage.type,
        "participants": [as_choice(seat.holder) for seat in stage.seats],
        "approvals_needed": stage.approvals_needed,
        "deadline": seconds and seconds // unit,
        "unit": unit,
        "stand_ins": stage.stand_ins,
        "checks": "\n".join(stage.checks),
        "auto": stage.auto,
        "method": stage.method,
    }


class PolicyForm(ActionForm[Subject]):
    stages_hint = ""

    max_review_rounds = forms.IntegerField(
        min_value=1,
        max_value=limits.REVIEW_ROUNDS,
        required=False,
        label="Rounds of changes before a person steps in",
        widget=forms.NumberInput({"placeholder": DEFAULT_REVIEW_ROUNDS}),
    )

    def show_policy(self, company_id: UUID, policy: Policy) -> None:
        self.current = policy
        self.initial["max_review_rounds"] = policy.max_review_rounds
        self.fields["shown"] = forms.CharField(widget=forms.HiddenInput, required=False)
        self.initial["shown"] = self._fingerprint(policy)
        self.stages = StageForms(
            self.data if self.is_bound else None,
            initial=[_initial(stage) for stage in policy.stages],
            prefix="stage",
            form_kwargs={"deciders": decider_choices(company_id)},
        )

    def stage_rows(self) -> list[forms.BaseForm]:
        """In the order that the person left them in."""
        return sorted(self.stages, key=lambda row: str(row["ORDER"].value()).zfill(3))

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.stages.is_valid()])

    def edited_stages(self) -> tuple[Terms, ...]:
        rows: Any = self.stages.ordered_forms
        return tuple(row.terms() for row in rows)

    def edited_policy(self) -> Policy | None:
        """None if it was left as the page showed it. An edit from a stale page is refused."""
        wanted = replace(
            self.current, stages=self.edited_stages(), max_review_rounds=self.cleaned_data["max_review_rounds"]
        )
        shown = self.cleaned_data["shown"] or self.initial["shown"]
        if self._fingerprint(wanted) == shown:
            return None
        if shown != self.initial["shown"]:
            raise changed_meanwhile()
        return wanted

    def _fingerprint(self, policy: Policy) -> str:
        terms = [(_initial(stage) | {"id": None}) for stage in policy.stages]
        return self._digest("shown", (terms, policy.max_review_rounds))
