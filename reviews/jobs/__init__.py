"""Background jobs. Every module here is imported at start."""
