"""Background jobs that need a door's code. Every module here is imported at start."""
