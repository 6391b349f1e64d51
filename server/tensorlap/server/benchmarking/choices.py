"""Lists and limits, as the commands and `bench` take them."""

import math
from collections.abc import Sequence
from typing import TypeVar

from tensorlap.common.errors import UserError
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.runtimes import RUNTIMES, Runtime

Choice = TypeVar("Choice", bound=str)


def parse_list(option: str, text: str, choices: tuple[Choice, ...]) -> tuple[Choice, ...]:
    names = text.lower().replace(",", " ").split()
    if not names or set(names).difference(choices):
        raise UserError(f"{option} is {text!r}. Choose from {','.join(choices)}.")
    return tuple(choice for choice in choices if choice in names)


def named_runtimes(text: str | None) -> tuple[Runtime, ...]:
    """Empty for the word all, which means whichever can run."""
    if text is None or text.strip().lower() == "all":
        return ()
    if set(text.lower().replace(",", " ").split() or [""]).difference(RUNTIMES):
        raise UserError(f"--runtimes is {text!r}. Choose from {','.join(RUNTIMES)}, or give all.")
    return parse_list("--runtimes", text, tuple(RUNTIMES))


def parse_runtimes(text: str | None, backends: Sequence[Backend]) -> tuple[Runtime, ...]:
    """All of them if none is named, since a package may use either."""
    for name in (named := named_runtimes(text)):
        if not set(RUNTIMES[name].backends).intersection(backends):
            own = ",".join(RUNTIMES[name].backends)
            raise UserError(f"The runtime {name} runs on {own}, which is left out. Add that to --backends.")
    return named or tuple(RUNTIMES)


def parse_threshold(text: str) -> float:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise UserError(f"The threshold {text!r} is not a percentage. Write it as in 10% or 2.5%.")
    if 0 < percent < 1 and "%" not in text:
        raise UserError(f"The threshold {text!r} could mean {percent:g}% or {percent:.0%}. Write it with a % sign.")
    return percent / 100
