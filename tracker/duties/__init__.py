"""What the runner does around a command that knows nothing of Baton: work, review, check and merge."""
