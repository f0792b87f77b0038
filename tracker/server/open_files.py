import resource
from contextlib import suppress


def allow_open_files(wanted: int) -> None:
    """Each socket is one, and the usual soft limit is 1,024. The hard limit stands."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS refuses its own hard limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
