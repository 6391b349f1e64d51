"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.converter.errors import UserError

Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", envvar="TENSORLAP_DATA", help="Where models and runs are kept. Default: per user."),
]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as Markdown.")]
Threshold = Annotated[str, typer.Option(metavar="PERCENT", help="A slowdown fails only if it is larger than this.")]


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
