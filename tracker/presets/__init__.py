"""How to start each coding CLI without a terminal, and how to read what it prints."""

from tracker.presets.aider import Aider
from tracker.presets.base import Preset
from tracker.presets.claude import Claude
from tracker.presets.codex import Codex
from tracker.presets.gemini import Gemini
from tracker.presets.opencode import OpenCode

PRESETS: dict[str, type[Preset]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "opencode": OpenCode,
    "aider": Aider,
}
