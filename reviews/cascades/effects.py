"""What a cascade makes of one issue."""

from typing import NamedTuple

from reviews.cascades.subtree import Node
from reviews.models import Status

# A restore brings these back as they were. A review starts again, and all else is to do.
RESTORED_AS_THEY_WERE = (Status.BACKLOG, Status.BLOCKED)


class Effect(NamedTuple):
    node: Node
    becomes: str
    # For a restore, the status before the cancel.
    was: str = ""
    stops_run: bool = False
    # The workspace that is rolled back or restored.
    workspace: str = ""
    lost_approvals: int = 0
    lost_questions: int = 0

    @property
    def shown(self) -> tuple[object, ...]:
        """What a person agrees to. A new title, or another run in place of the last, changes none of it."""
        return (str(self.node.id), self.node.status, *self[1:])


def restored_status(was: str) -> str:
    return was if was in (*RESTORED_AS_THEY_WERE, Status.IN_REVIEW) else Status.TODO.value
