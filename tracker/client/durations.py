"""Lengths of time, as people write them."""

import re

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhd]) ?"


def seconds_in(text: str) -> float:
    """Takes `90`, `90s`, `30m` or `1h30m`. Else raises ValueError."""
    written = text.strip().lower()
    written += "s" if re.fullmatch("[0-9.]+", written) else ""
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, written))
    if not seconds or not re.fullmatch(f"(?:{_PART})+", written):
        raise ValueError(f"{text!r} is not a length of time. Write one such as 90s, 30m or 1h30m.")
    return seconds


def briefly(seconds: float) -> str:
    """In its largest whole unit."""
    unit = max((unit for unit in _UNITS if _UNITS[unit] <= seconds), key=_UNITS.__getitem__, default="s")
    return f"{max(seconds, 0) // _UNITS[unit]:.0f}{unit}"
