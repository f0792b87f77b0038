"""One module for each kind of stage. `base.Kind` is all that the rest of the domain knows of them."""

from reviews.models import Stage, StageType
from reviews.policy.policies import Terms
from reviews.stages.kinds.base import Kind
from reviews.stages.kinds.check import Check
from reviews.stages.kinds.merge import Merge
from reviews.stages.kinds.vote import Vote

KINDS: dict[str, Kind] = {
    StageType.REVIEW: Vote(),
    StageType.APPROVAL: Vote(),
    StageType.CHECK: Check(),
    StageType.MERGE: Merge(),
}


def kind_of(stage: Stage | Terms) -> Kind:
    return KINDS[stage.type]


def is_voted_on(stage: Stage) -> bool:
    return bool(stage.seats) or kind_of(stage).needs_participants
