"""Bearer secrets: shown once, and stored only as a hash."""

import hashlib
import secrets
from uuid import UUID

KEY_PREFIX = "baton_key_"
RUN_PREFIX = "baton_run_"
COMPANY_MARK_LENGTH = 8


def new_token(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def new_run_token(company_id: UUID) -> str:
    """It begins like its company's id, so that a server can share out its threads without a query."""
    return new_token(RUN_PREFIX + company_id.hex[:COMPANY_MARK_LENGTH])


def hash_token(token: str) -> bytes:
    # 256 random bits cannot be guessed, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).digest()


def prefix_of(key_token: str) -> str:
    """Enough to tell keys apart, and 36 of the 256 bits."""
    return key_token[: len(KEY_PREFIX) + 6]
