"""Released names that have moved or been renamed. Each still imports, as the very object that its new name gives.

To move something, add a line to `MOVED`. This module uses the standard library alone, since every command loads it.
"""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

# Old and new, as `module`, `module:name` or `module:Class.method`.
MOVED = {
    "reviews.actions.comments:KEPT_AS_PLAIN": "reviews.issues.commenting:KEPT_AS_PLAIN",
    "reviews.actions.comments:Verdict": "reviews.issues.commenting:Verdict",
    "reviews.actions.comments:say": "reviews.issues.commenting:say",
    "reviews.actions.issues:REPORTED": "reviews.issues.reporting:REPORTED",
    "reviews.actions.issues:push_revision": "reviews.issues.revisions:push_revision",
    "reviews.announcing": "reviews.core.outbox",
    "reviews.attempts": "reviews.locks.attempts",
    "reviews.authority": "reviews.core.authority",
    "reviews.cascades.changes:lock_held": "reviews.cascades.changes:lock_issues_under",
    "reviews.cleanup": "reviews.workspaces.cleanup",
    "reviews.comments": "reviews.core.comments",
    "reviews.compensation": "reviews.workspaces.journaling",
    "reviews.deciding": "reviews.stages.voting",
    "reviews.deciding:require_unspent_vote": "reviews.stages.voting:require_not_voted",
    "reviews.editing": "reviews.issues.editing",
    "reviews.encryption": "reviews.db.encryption",
    "reviews.events": "reviews.core.events",
    "reviews.events:CHANNEL": "reviews.core.notifications:CHANNEL",
    "reviews.events:TOPICS_PER_NOTIFICATION": "reviews.core.notifications:TOPICS_PER_NOTIFICATION",
    "reviews.events:hint": "reviews.core.events:notify",
    "reviews.forges.heads:SHORTEST_ABBREVIATION": "reviews.policy.commits:SHORTEST_ABBREVIATION",
    "reviews.forges.heads:same_commit": "reviews.policy.commits:same_commit",
    "reviews.forges.threads:revision_covers": "reviews.forges.coverage:revision_covers",
    "reviews.graph": "reviews.issues.graph",
    "reviews.liveness": "reviews.core.liveness",
    "reviews.markup": "reviews.grammar.markup",
    "reviews.mentions": "reviews.grammar.mentions",
    "reviews.models.base:QuickToLoad": "django.db.models:Model",
    "reviews.outbound": "reviews.core.outbound",
    "reviews.outbound:Reply": "reviews.core.outbound:RemoteResponse",
    "reviews.ownership": "reviews.locks.ownership",
    "reviews.ownership:free_if_outgrown": "reviews.locks.ownership:free_if_obsolete",
    "reviews.policies": "reviews.policy.policies",
    "reviews.queries.issues:search": "reviews.queries.search:search",
    "reviews.queries.issues:search_comments": "reviews.queries.search:search_comments",
    "reviews.progress": "reviews.stages.transitions",
    "reviews.progress:escalate": "reviews.stages.pins:escalate",
    "reviews.progress:pin_next": "reviews.stages.pins:pin_next",
    "reviews.progress:reassign": "reviews.stages.pins:reassign",
    "reviews.progress:remind": "reviews.stages.pins:remind",
    "reviews.qualifiers": "reviews.grammar.qualifiers",
    "reviews.queries.dossier": "reviews.queries.history",
    "reviews.recoveries": "reviews.locks.recoveries",
    "reviews.sql": "reviews.db.sql",
    "reviews.staging": "reviews.stages.policy_edits",
    "reviews.transaction": "reviews.issues.transaction",
    "reviews.transaction:require_not_held": "reviews.issues.transaction:require_no_tree_hold",
    "reviews.verdicts": "reviews.grammar.verdicts",
    "reviews.wakes": "reviews.issues.wakes",
    "reviews.workflow": "reviews.policy.rules",
    "reviews.workflow:spent_ids": "reviews.policy.rules:ineligible_ids",
    "reviews.workspaces:DELETE": "reviews.workspaces.hook:DELETE",
    "reviews.workspaces:HookOperation": "reviews.workspaces.hook:HookOperation",
    "reviews.workspaces:MAY_BE_AT_WORK": "reviews.workspaces.occupancy:MAY_BE_AT_WORK",
    "reviews.workspaces:RESTORE": "reviews.workspaces.hook:RESTORE",
    "reviews.workspaces:ROLLBACK": "reviews.workspaces.hook:ROLLBACK",
    "reviews.workspaces:enter": "reviews.workspaces.occupancy:enter",
    "reviews.workspaces:lock": "reviews.workspaces.occupancy:lock",
    "reviews.workspaces:lock_users": "reviews.workspaces.occupancy:lock_users",
    "reviews.workspaces:require_unreserved": "reviews.workspaces.occupancy:require_unreserved",
    "reviews.workspaces:reservations": "reviews.workspaces.occupancy:reservations",
    "reviews.writes": "reviews.core.issue_write",
    "tracker.admin.pages.issue_forms:LinkPullRequest": "tracker.admin.pages.link_forms:LinkPullRequest",
    "tracker.admin.pages.issue_forms:UnlinkPullRequest": "tracker.admin.pages.link_forms:UnlinkPullRequest",
    "tracker.client.display:print_issue": "tracker.client.issue_page:print_issue",
    "tracker.server.backend": "reviews.db.backend",
    "tracker.server.backend.base": "reviews.db.backend.base",
    "tracker.server.backend.base:STATEMENTS_KEPT": "reviews.db.internals:STATEMENTS_KEPT",
    **{
        f"tracker.server.front:{name}": f"tracker.server.bodies:{name}"
        for name in ("BODY_LIMIT", "BODY_SECONDS", "CHANGE_BODY_LIMIT", "WEBHOOK_BODY_LIMIT", "Disconnected")
    },
    "tracker.server.front:POLLED_ROUTES": "tracker.server.admission:POLLED_ROUTES",
    "tracker.server.handlers:LeanHandler": "tracker.server.handlers:FullHandler",
    "tracker.server.messages:Reply": "tracker.server.messages:Response",
    "tracker.server.scrape:Metrics": "tracker.api.metrics:Metrics",
    "tracker.server.waiting:REMEMBERED_HINTS": "tracker.server.waiting:REMEMBERED_NOTIFICATIONS",
    "tracker.server.waiting:WaitingRoom.hint": "tracker.server.waiting:WaitingRoom.notify",
    "tracker.webhooks.answers:NotAccepted": "tracker.webhooks.client:NotAccepted",
    "tracker.webhooks.answers:WORTH_RETRYING": "tracker.webhooks.client:WORTH_RETRYING",
    **{
        f"tracker.webhooks.providers.{old}:{name}": f"tracker.webhooks.providers.{new}:{name}"
        for old, new, names in (
            ("gitlab", "gitlab_events", "Changes LastCommit MAX_REVIEWERS MergeRequest MergeRequestAction Note"),
            ("gitlab", "gitlab_events", "Reviewer ReviewerChange User"),
            ("hub", "hub_shapes", "Branch Comment Issue PullRequest User"),
        )
        for name in names.split()
    },
}

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def old_keywords(**new_names: str) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Let a function still take keyword-only arguments under their released names, given as `old="new"`."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @wraps(function)
        def renaming(*args: Any, **kwargs: Any) -> Result:
            return function(*args, **{new_names.get(name, name): value for name, value in kwargs.items()})

        signature = inspect.signature(function)
        old = [signature.parameters[new].replace(name=name) for name, new in new_names.items()]
        vars(renaming)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *old])
        return renaming

    return decorate


@cache
def _old_names_by_module() -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for old, new in MOVED.items():
        module, _, name = old.partition(":")
        if name:
            found.setdefault(MOVED.get(module, module), {})[name] = new
    return found


class _MovedModule(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(MOVED[self.name])  # an import gives whatever it finds here afterwards


class _ModuleWithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        old_names = _old_names_by_module()[self.name]
        for old, new in old_names.items():
            owner, _, method = old.rpartition(".")
            if owner:
                setattr(getattr(module, owner), method, resolve_name(new))

        # Looked up on use, since the new place may be a layer above this module.
        def look_up(name: str) -> Any:
            if name not in old_names:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return resolve_name(old_names[name])

        vars(module)["__getattr__"] = look_up


class Finder:
    """For `sys.meta_path`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, _MovedModule(name, __file__))
        if name in _old_names_by_module() and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _ModuleWithOldNames(name, spec.origin)
            return spec
        return None
