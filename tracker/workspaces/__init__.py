"""The workspace hook that ships with Baton: git worktrees under one directory. Knows nothing of Django."""
