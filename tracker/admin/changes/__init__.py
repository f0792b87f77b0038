"""Showing what a revision changes."""
