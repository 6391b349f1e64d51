"""Errors whose message is meant for the user: it names the cause and the next step."""

import re
from collections.abc import Sequence

PLACES_SHOWN = 3
TENSORS_ALONE = "To convert the model alone, from tensors to tensors, add --task none."
AT_HOME = "Convert it on your own computer with `tensorlap convert`, and upload that folder as a zip."


class UserError(Exception):
    """The command line prints the message alone and exits with `exit_status`."""

    def __init__(self, message: str, exit_status: int = 2) -> None:
        super().__init__(message)
        self.exit_status = exit_status


class ConversionError(UserError):
    """The model could not be converted. Nothing was written."""


def summary_of(error: BaseException, limit: int = 300) -> str:
    """The telling part of another library's error, on one line."""
    text = str(getattr(error, "strerror", None) or error)
    text = re.sub(r"\x1b\[[0-9;]*m|\{\{.*?\}\}", "", text)
    text = " ".join(text.split("Arguments received by")[0].split()).rstrip(".") or type(error).__name__
    return text if len(text) <= limit else text[:limit] + "…"


def first_few(names: Sequence[str]) -> str:
    """As in "a, b, c and 4 more"."""
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - PLACES_SHOWN
    return ", ".join(distinct[:PLACES_SHOWN]) + (f" and {more} more" if more > 0 else "")
