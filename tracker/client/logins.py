"""The login that `baton login` has saved: one server, and a person's key for it."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tracker.client.errors import ClientError


@dataclass(frozen=True)
class Login:
    url: str
    token: str = field(repr=False)
    company: str | None = None


def could_be_key(text: str) -> bool:
    return re.fullmatch("[!-~]+", text) is not None


def path() -> Path:
    from platformdirs import user_config_path  # not needed with BATON_URL and a token

    return user_config_path("baton") / "login.json"


def read() -> Login | None:
    try:
        login = Login(**json.loads(path().read_bytes()))
        if could_be_key(login.url) and could_be_key(login.token) and isinstance(login.company, str | None):
            return login
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ClientError(f"Cannot read your saved login in {path()}: {error.strerror}.") from None
    except (ValueError, TypeError):
        pass
    raise ClientError(f"Your saved login in {path()} is damaged. Run `baton login URL` again, or `baton logout`.")


def save(login: Login) -> None:
    from tracker.server.data import private_file  # slow to import

    try:
        path().parent.mkdir(0o700, parents=True, exist_ok=True)
        with private_file(path()) as draft:
            draft.write_text(json.dumps(asdict(login), indent=2) + "\n")
    except OSError as error:
        raise ClientError(f"Cannot save the login in {path()}: {error.strerror}.") from None


def forget() -> bool:
    """Whether there was one."""
    try:
        path().unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise ClientError(f"Cannot remove {path()}: {error.strerror}.") from None
    return True
