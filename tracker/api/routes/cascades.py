"""Pausing, resuming, cancelling and restoring an issue's subtree."""

from typing import Any

from django.urls import path
from rest_framework import serializers

from reviews import limits
from reviews.actions.cascades import preview, release_hold, retry_undo, start_cascade
from reviews.models import Issue
from reviews.models.cascades import HoldMode, TreeHold
from reviews.queries.cascades import visible_holds
from reviews.queries.lookups import by_id
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, Reply, operation
from tracker.api.shapes import cascades as shapes


class PreviewInput(inputs.Body):
    mode = inputs.Choice(HoldMode.values)


class ReleaseHoldInput(inputs.Body):
    reason = inputs.OptionalText(limits.TEXT_LENGTH)


class NewHold(PreviewInput, ReleaseHoldInput):
    grace_seconds = serializers.IntegerField(min_value=0, max_value=limits.GRACE_SECONDS, required=False)
    fingerprint = inputs.OptionalText(limits.NAME_LENGTH)


class PreviewCascade(Endpoint):
    @operation(body=PreviewInput)
    def post(self, issue: Issue, body: dict[str, Any]) -> shapes.PreviewShape:
        """Show what a cascade would do to the issue's subtree. Takes a person, and changes nothing."""
        return shapes.preview(preview(self.actor, issue, **body))


class TreeState(Endpoint):
    @operation()
    def get(self, issue: Issue) -> shapes.TreeStateShape:
        """Read the hold that the issue is under, wherever above it that was placed."""
        row = visible_holds(self.actor).filter(held=issue).first()
        hold = shapes.hold(row) if row else None
        return {"activeHold": hold, "activePauseHold": hold if row and row.mode == HoldMode.PAUSE else None}


class TreeHolds(Endpoint):
    @operation(query=inputs.Page)
    def get(self, issue: Issue, query: dict[str, Any]) -> list[shapes.HoldShape]:
        """List the holds placed on the issue, newest first."""
        return [shapes.hold(row) for row in visible_holds(self.actor).filter(root=issue)[inputs.page(query)]]

    @operation(201, 200, body=NewHold)
    def post(self, issue: Issue, body: dict[str, Any]) -> Reply[shapes.StartedShape]:
        """Start a cascade. Takes a person. A restore answers 200."""
        hold, plan = start_cascade(self.actor, issue, **body)
        started = shapes.StartedShape(hold=shapes.hold(hold), preview=shapes.preview(plan))
        return Reply(started, status=200 if hold.mode == HoldMode.RESTORE else 201)


class HoldEndpoint(Endpoint):
    root: Any

    def find(self, name: str, reference: str) -> object:
        if name == "hold":
            return by_id(visible_holds(self.actor).filter(root=self.root), reference, "tree hold")
        self.root = super().find(name, reference)
        return self.root


class OneHold(HoldEndpoint):
    @operation()
    def get(self, issue: Issue, hold: TreeHold) -> shapes.HoldShape:
        """Read a hold, with its steps and any failures."""
        return shapes.hold(hold)


class ReleaseHold(HoldEndpoint):
    @operation(body=ReleaseHoldInput)
    def post(self, issue: Issue, hold: TreeHold, body: dict[str, Any]) -> shapes.HoldShape:
        """End a pause, or dismiss a cascade's undo failures. Takes a person."""
        return shapes.hold(release_hold(self.actor, hold, **body))


class RetryUndo(HoldEndpoint):
    @operation()
    def post(self, issue: Issue, hold: TreeHold) -> shapes.HoldShape:
        """Try a cascade's failed undos again. Takes a person."""
        return shapes.hold(retry_undo(self.actor, hold))


urlpatterns = [
    path("issues/<issue>/tree-control/preview", PreviewCascade.as_view()),
    path("issues/<issue>/tree-control/state", TreeState.as_view()),
    path("issues/<issue>/tree-holds", TreeHolds.as_view()),
    path("issues/<issue>/tree-holds/<hold>", OneHold.as_view()),
    path("issues/<issue>/tree-holds/<hold>/release", ReleaseHold.as_view()),
    path("issues/<issue>/tree-holds/<hold>/retry", RetryUndo.as_view()),
]
