"""`baton.toml`: writing a first one, reading it, applying it to a server and running its agents."""
