"""The interfaces to the domain: API, admin, webhooks, server and command line."""

import reviews  # noqa: F401 - it keeps moved names importable, this package's too
