"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tensorlap.common.errors import UserError
from tensorlap.server.records.runtimes import RUNTIMES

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
    str | None, typer.Option(metavar="LIST", help=f"From {','.join(RUNTIMES)}, or all. Default: as shipped.")
]


def require_data_folder(data: Path | None, database: str | None) -> None:
    """For commands that would otherwise make an empty one of a mistyped name."""
    if data and not database and not (data.expanduser() / "tensorlap.db").is_file():
        raise UserError(f"{data} is not a tensorlap data folder. Give the folder that `serve` or `bench` used.")
