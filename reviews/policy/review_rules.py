"""A company's rules, which add stages to work that has certain labels or touches certain paths. Pure."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from reviews import limits
from reviews.models import StageType
from reviews.policy import labels, paths
from reviews.policy.policies import Terms
from reviews.refusals import Code, Refusal


@dataclass(frozen=True)
class Rule:
    stages: tuple[Terms, ...]
    labels: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    name: str = ""

    def conditions(self) -> dict[str, Any]:
        return {"name": self.name or None, "labels": list(self.labels), "paths": list(self.paths)}

    def as_json(self) -> dict[str, Any]:
        return self.conditions() | {"stages": [stage.as_json() for stage in self.stages]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        stages = tuple(map(Terms.from_json, stored["stages"]))
        return cls(stages, tuple(stored["labels"]), tuple(stored["paths"]), stored["name"] or "")

    def label_among(self, keys: Collection[str]) -> str | None:
        return next((label for label in self.labels if labels.key(label) in keys), None)


def cleaned(rules: Sequence[Rule]) -> list[Rule]:
    """Their stages get new ids, since an id that is also in an issue's policy would name two stages."""
    if len(rules) > limits.RULES or sum(len(rule.paths) for rule in rules) > limits.PATTERNS:
        message = f"A company has at most {limits.RULES} rules, with {limits.PATTERNS} patterns between them."
        raise Refusal(Code.INVALID_POLICY, message)
    return [_cleaned(rule, number) for number, rule in enumerate(rules, 1)]


@contextmanager
def blaming(index: int) -> Iterator[None]:
    """Say which rule a refusal is about."""
    try:
        yield
    except Refusal as refusal:
        refusal.details["ruleIndex"] = index
        raise


def _cleaned(rule: Rule, number: int) -> Rule:
    patterns = tuple(pattern.strip("\ufeff").strip() for pattern in rule.paths)
    with blaming(number - 1):
        names = tuple(labels.cleaned(rule.labels))
        for pattern in patterns:
            paths.check_pattern(pattern)
    problem = ""
    if not rule.labels and all(pattern.startswith("!") for pattern in patterns):
        problem = "needs a label, or a path that is not negated"
    elif not rule.stages:
        problem = "needs a stage to add"
    elif any(stage.type == StageType.MERGE for stage in rule.stages):
        problem = "cannot add a merge stage. Put that in the policy"
    if problem:
        raise Refusal(Code.INVALID_POLICY, f"Rule {number} {problem}.", ruleIndex=number - 1)
    stages = tuple(replace(stage, id=None).with_ids() for stage in rule.stages)
    return replace(rule, stages=stages, labels=names, paths=patterns)
