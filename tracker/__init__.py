"""The doors to the domain: API, admin, webhooks, server and command line."""
