"""The REST API. A route parses, calls one action or query, and renders."""
