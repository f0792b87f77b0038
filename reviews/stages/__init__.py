"""Reviews: casting votes, moving through stages, and editing an issue's policy."""
