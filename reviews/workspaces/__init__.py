"""Workspaces: who is at work in one, and the journalled calls that roll one back or delete it."""
