"""Git for the runner and for the workspace hook: worktrees under one directory. Knows nothing of Django."""
