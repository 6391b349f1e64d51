"""Options that several commands share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

from tensorlap.common.errors import UserError
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.runtimes import DEFAULT_RUNTIME, RUNTIMES, Runtime

Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", envvar="TENSORLAP_DATA", help="Where models and runs are kept. Default: per user."),
]
Database = Annotated[
    str | None, typer.Option(metavar="URL", envvar="TENSORLAP_DATABASE", help="postgresql://…, in place of SQLite.")
]
QueueUrl = Annotated[
    str | None, typer.Option(metavar="URL", envvar="TENSORLAP_QUEUE", help="redis://…, in place of a queue in SQLite.")
]
MaxUpload = Annotated[
    int, typer.Option(metavar="MIB", envvar="TENSORLAP_MAX_UPLOAD", min=1, help="The largest upload.")
]
JobSeconds = Annotated[
    int,
    typer.Option(metavar="N", envvar="TENSORLAP_JOB_SECONDS", min=1, help="The longest that a conversion may take."),
]
JobMemory = Annotated[
    int, typer.Option(metavar="MIB", envvar="TENSORLAP_JOB_MEMORY", min=1, help="The most memory that it may use.")
]
LogLevel = Annotated[
    Literal["error", "warning", "info"],
    typer.Option(metavar="LEVEL", envvar="TENSORLAP_LOG_LEVEL", help="error, warning, or info for every event."),
]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as Markdown.")]
Threshold = Annotated[str, typer.Option(metavar="PERCENT", help="A slowdown fails only if it is larger than this.")]
BrowserName = Annotated[
    Literal["chromium", "chrome", "edge", "firefox", "webkit"],
    typer.Option(metavar="NAME", help="chromium, chrome, edge, firefox or webkit."),
]
Connect = Annotated[str | None, typer.Option(metavar="URL", help="Use a remote Playwright server.")]
Timeout = Annotated[int, typer.Option(metavar="SECONDS", min=1, max=3600, help="For any one step.")]
Runtimes = Annotated[
    str | None, typer.Option(metavar="LIST", help=f"From {','.join(RUNTIMES)}, or all. Default: {DEFAULT_RUNTIME}.")
]
Choice = TypeVar("Choice", bound=str)


def require_data_folder(data: Path | None, database: str | None) -> None:
    """For commands that would otherwise make an empty one of a mistyped name."""
    if data and not database and not (data.expanduser() / "tensorlap.db").is_file():
        raise UserError(f"{data} is not a tensorlap data folder. Give the folder that `serve` or `bench` used.")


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
    for name in (named := named_runtimes(text)):
        if not set(RUNTIMES[name].backends).intersection(backends):
            own = ",".join(RUNTIMES[name].backends)
            raise UserError(f"The runtime {name} runs on {own}, which is left out. Add that to --backends.")
    return (DEFAULT_RUNTIME,) if text is None else named or tuple(RUNTIMES)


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
