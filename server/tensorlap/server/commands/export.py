import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from tensorlap.converter.errors import UserError
from tensorlap.server.commands.options import Data


class Format(StrEnum):
    json = "json"
    csv = "csv"
    md = "md"
    html = "html"
    trace = "trace"


def export(
    file_format: Annotated[
        Format | None, typer.Option("--format", help="Default: by the ending of --out, or json. html needs --run.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model's runs.")] = None,
    run: Annotated[UUID | None, typer.Option(metavar="ID", help="Only this run.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    data: Data = None,
) -> None:
    """Write the stored runs as JSON, CSV or Markdown, one as HTML, or profiles as a trace."""
    from tensorlap.server.exports import formats
    from tensorlap.server.exports.output import check_output, write_output
    from tensorlap.server.storage.store import RunFilter, Store

    if data and not (data.expanduser() / "tensorlap.db").is_file():
        raise UserError(f"{data} is not a tensorlap data folder. Give the folder that `serve` or `bench` used.")
    if out:
        check_output(out)
    chosen = file_format or Format.__members__.get((out and out.suffix[1:].lower()) or "json")
    if chosen is None:
        raise UserError(f"{out} has an ending that names no format. Use .json, .csv, .md or .html, or give --format.")
    with closing(Store(data)) as store:
        if model is not None and not store.models(model):
            names = ", ".join(dict.fromkeys(known.name for known in store.models())) or "none"
            raise UserError(f"No model is named {model!r}. The stored models are: {names}.")
        chunks = formats.export(store, RunFilter(model=model, id=run), chosen.value)
        if out:
            write_output(out, chunks)
        else:
            sys.stdout.buffer.writelines(chunk.encode() for chunk in chunks)
