"""Changing one issue: the transaction around each write, and what edits, comments and pushes mean."""
