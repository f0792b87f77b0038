"""Reads. Those that take an `Actor` keep to its companies; the rest trust the ids that they are given."""
