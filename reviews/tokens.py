"""Bearer secrets: shown once, and stored only as a hash."""

import hashlib
import secrets

KEY_PREFIX = "baton_key_"
RUN_PREFIX = "baton_run_"


def new_token(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def hash_token(token: str) -> bytes:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).digest()


def prefix_of(key_token: str) -> str:
    """Enough to tell keys apart, and 36 of the 256 bits."""
    return key_token[: len(KEY_PREFIX) + 6]
