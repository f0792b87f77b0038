"""Emoji that say no, wait or ask, and the shortcodes that forges and chat tools write for them."""

import re

_REFUSING = {
    "👎": ("-1", "thumbsdown", "thumbs_down", "thumbdown"),
    "❌": ("x", "cross_mark"),
    "❎": ("negative_squared_cross_mark",),
    "✖": ("heavy_multiplication_x",),
    "✗": (),
    "✘": (),
    "🚫": ("no_entry_sign", "prohibited"),
    "⛔": ("no_entry",),
    "🛑": ("stop_sign", "octagonal_sign"),
    "🙅": ("no_good", "no_good_man", "no_good_woman", "man-gesturing-no", "woman-gesturing-no", "person_gesturing_no"),
    "✋": ("hand", "raised_hand"),
    "🔴": ("red_circle",),
    "🆖": ("ng",),
    "🟥": ("red_square", "large_red_square"),
    "😠": ("angry",),
    "😡": ("rage", "pout"),
    "🤬": ("cursing_face", "face_with_symbols_on_mouth"),
    "🤢": ("nauseated_face",),
    "🤮": ("vomiting_face", "face_vomiting"),
    "💩": ("poop", "hankey", "shit"),
}
_WAITING = {
    "⏳": ("hourglass_flowing_sand",),
    "⌛": ("hourglass",),
    "⏸": ("pause_button", "double_vertical_bar"),
    "🚧": ("construction",),
}
_ASKING = {"❓": ("question",), "❔": ("grey_question",), "🤔": ("thinking", "thinking_face")}

REFUSING, WAITING, ASKING = "".join(_REFUSING), "".join(_WAITING), "".join(_ASKING) + "?¿"

_BY_NAME = {name: emoji for emoji, names in (_REFUSING | _WAITING | _ASKING).items() for name in names}
_SHORTCODE = re.compile(rf":({'|'.join(_BY_NAME)})(?:_tone\d)?:")
_JIRA_THUMB = re.compile(r"(?<!\S)\(n\)(?!\S)")


def with_emoji(words: str) -> str:
    """Lower-case words, with those shortcodes as the emoji that a reader sees."""
    return _JIRA_THUMB.sub("👎", _SHORTCODE.sub(lambda code: _BY_NAME[code[1]], words))
