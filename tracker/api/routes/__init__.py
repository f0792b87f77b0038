"""One module for each resource: its input, its endpoints and their paths."""
