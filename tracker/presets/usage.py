"""What a run has used so far."""

import math
from collections.abc import Iterable

from tracker.client.http import Json


class Usage:
    """Leaves out what it was never told, and whatever is not an amount."""

    def __init__(self, model: str | None = None) -> None:
        self.model = model
        self._totals: dict[str, float] = {}

    def add(self, *, read: Iterable[object] = (), written: Iterable[object] = (), cost: object = None) -> None:
        for name, values in ("inputTokens", read), ("outputTokens", written), ("costUsd", [cost]):
            for value in values:
                if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
                    self._totals[name] = self._totals.get(name, 0) + value

    def as_json(self) -> Json:
        totals = {name: round(total, 6 if name == "costUsd" else None) for name, total in self._totals.items()}
        return totals | ({"model": self.model} if self.model and isinstance(self.model, str) else {})
