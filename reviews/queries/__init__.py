"""Reads, each scoped to the companies of whoever asks."""
