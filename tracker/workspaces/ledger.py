"""What the hook remembers about one workspace, so that repeated, late and interrupted calls are safe."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tracker.workspaces.errors import OvertakenError


@dataclass
class Snapshot:
    sequence: int = 0  # of the latest call
    rolled_back: bool = False
    branch_tip: str | None = None
    on_branch: bool = True


@dataclass
class Ledger:
    repository: str | None = None
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    deleted_for: list[str] = field(default_factory=list)  # run ids
    unfinished: list[str] = field(default_factory=list)  # an action and its argument, written before its first change

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        if not path.exists():
            return cls()
        stored = json.loads(path.read_bytes())
        return cls(**stored | {"snapshots": {key: Snapshot(**value) for key, value in stored["snapshots"].items()}})

    def write(self, path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with draft.open("x", encoding="utf-8") as file:
            json.dump(asdict(self), file, indent=2)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

    def admit(self, key: str, sequence: int) -> Snapshot:
        """The snapshot that a call names, unless a later call got here first."""
        snapshot = self.snapshots.setdefault(key, Snapshot())
        if sequence < snapshot.sequence:
            raise OvertakenError(f"Call {sequence} for snapshot {key} arrived after call {snapshot.sequence}.")
        snapshot.sequence = sequence
        return snapshot
