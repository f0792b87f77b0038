"""How to start each coding CLI without a terminal, and how to read what it prints."""

from tracker.presets.base import Preset

PRESETS: dict[str, type[Preset]] = {}
