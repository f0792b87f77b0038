"""Baton over HTTP, for the commands that agents and people run. Loads neither Django nor the domain."""
