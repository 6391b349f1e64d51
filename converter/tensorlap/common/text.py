"""Which characters a user's text may hold. `str.isprintable` would also refuse joiners, hard spaces and new emoji."""

import unicodedata

CONTROL_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"  # they reorder the rest of a line


def is_one_line(text: str) -> bool:
    return not any(unicodedata.category(character) in CONTROL_CATEGORIES for character in text)


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""

    def shown(character: str) -> str:
        if character == "\n" or (is_one_line(character) and character not in DIRECTION_OVERRIDES):
            return character
        return " " if character.isspace() else "\N{REPLACEMENT CHARACTER}"

    return "".join(map(shown, text))
