"""Where Django looks for the class of an `ENGINE`."""

from reviews.db.internals import DatabaseWrapper

__all__ = ["DatabaseWrapper"]
