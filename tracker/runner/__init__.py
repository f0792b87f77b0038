"""Runs a command as a run of an agent: its lease, its processes and its journal."""
