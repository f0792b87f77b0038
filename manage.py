#!/usr/bin/env python
"""Django's management commands, on the same database as `baton serve`."""

from tracker.cli.manage import manage

if __name__ == "__main__":
    manage()
