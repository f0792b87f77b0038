"""The stages that a company's rules add to a submission."""

from collections.abc import Iterator, Sequence
from typing import Any

from reviews.core.issue_write import IssueWrite
from reviews.models import Stage, StageType
from reviews.models.changes import Change, Reporter
from reviews.policy import paths
from reviews.policy.policies import Terms
from reviews.policy.review_rules import Rule
from reviews.queries.changes import under_review
from reviews.queries.stages import rules_of, terms_of
from reviews.stages.policy_edits import new_stage

# Stands for the path that matched, when a change has more than its forge will list.
UNLISTED = "(paths that the forge does not list)"


def for_submission(write: IssueWrite) -> list[Stage]:
    return _with_additions(write, write.stages.policy)


def extend_submission(write: IssueWrite) -> None:
    """Under review, rules only ever add."""
    write.stages.frozen = _with_additions(write, write.stages.frozen)
    write.issue.frozen_stage_ids = [stage.id for stage in write.stages.frozen]


def are_missing(write: IssueWrite) -> bool:
    return bool(_wanted(write, write.stages.frozen))


def _with_additions(write: IssueWrite, stages: list[Stage]) -> list[Stage]:
    # A stage that was added before is used again, so that its approvals can outlast a round.
    earlier = {terms_of(stage): stage for stage in write.stages.frozen if stage.rule}
    added = [earlier.get(terms) or _add(write, terms, rule) for terms, rule in _wanted(write, stages).items()]
    closing = (StageType.APPROVAL, StageType.MERGE)
    place = next((at for at, stage in enumerate(stages) if stage.type in closing and not stage.rule), len(stages))
    return [*stages[:place], *added, *stages[place:]]


def _wanted(write: IssueWrite, stages: Sequence[Stage]) -> dict[Terms, dict[str, Any]]:
    """Each with the rule that asks for it. Two rules that ask for the same stage get one."""
    had, wanted = {terms_of(stage) for stage in stages if stage.rule}, dict[Terms, dict[str, Any]]()
    for rule, match in _matches(write):
        for terms in rule.stages:
            if terms not in had:
                wanted.setdefault(terms, rule.conditions() | match)
    return wanted


def _matches(write: IssueWrite) -> Iterator[tuple[Rule, dict[str, str | None]]]:
    rules = rules_of(write.issue.company_id)
    changes = list(under_review(write.issue)) if any(rule.paths for rule in rules) else []
    for rule in rules:
        label = rule.label_among(write.issue.label_keys)
        path = _matching_path(write, rule, changes) if rule.paths else None
        if label or path:
            yield rule, {"label": label, "path": path}


def _matching_path(write: IssueWrite, rule: Rule, changes: Sequence[Change]) -> str | None:
    if path := paths.first_match(rule.paths, (path for change in changes for path in change.paths)):
        return path
    if any(change.lacks_paths for change in changes):
        return UNLISTED
    if any(change.reported_by != Reporter.AUTHOR for change in changes):
        return None
    # An author does not shake a stage off by keeping quiet about the next revision, or by their word alone.
    before = (stage.rule for stage in write.stages.frozen if stage.rule and stage.rule["paths"] == list(rule.paths))
    return next((each["path"] for each in before), None)


def _add(write: IssueWrite, terms: Terms, rule: dict[str, Any]) -> Stage:
    stage = new_stage(write.issue.id, terms)
    stage.rule = rule
    write.batch.insert([stage])
    write.batch.insert(stage.seats)
    write.record_as_system("issue.stage_added", stageId=stage.public_id, stageType=stage.type, rule=rule)
    return stage
