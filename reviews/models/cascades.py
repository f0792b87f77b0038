"""Holds on an issue's subtree."""

from reviews.models.base import Record


class TreeHold(Record):
    def __str__(self) -> str:
        return str(self.id)
