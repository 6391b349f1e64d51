import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast
from uuid import UUID

import typer

from tensorlap.common.errors import UserError, first_few
from tensorlap.common.terminal import stderr, warn
from tensorlap.common.text import printable
from tensorlap.server.commands.options import Data, Database, require_data_folder


class Format(StrEnum):
    json = "json"
    csv = "csv"
    md = "md"
    html = "html"
    trace = "trace"
    archive = "archive"


def export(
    file_format: Annotated[
        Format | None, typer.Option("--format", help="Default: by the ending of --out, or json.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model's runs.")] = None,
    run: Annotated[UUID | None, typer.Option(metavar="ID", help="Only this run.")] = None,
    visits: Annotated[bool, typer.Option("--visits", help="Visitors' reports, in place of runs.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
    data: Data = None,
    database: Database = None,
) -> None:
    """Write stored runs as JSON, CSV, Markdown, HTML or a trace, or everything as an archive."""
    from tensorlap.server.exports import formats
    from tensorlap.server.exports.archive import archive_chunks, holdings, without_files
    from tensorlap.server.exports.output import as_bytes, check_output, write_output
    from tensorlap.server.exports.visits import export_visits
    from tensorlap.server.storage.store import RunFilter, opened

    require_data_folder(data, database)
    if out:
        check_output(out)
    ending = (out and out.suffix[1:].lower()) or "json"
    chosen = file_format or Format.__members__.get("archive" if ending == "zip" else ending)
    if chosen is Format.archive and (model is not None or run):
        raise UserError("An archive holds everything. Leave out --model and --run, or export JSON.")
    if visits and (run or chosen is Format.archive):
        raise UserError("--visits goes with neither --run nor an archive, which holds them anyway. Leave one out.")
    if chosen is None:
        raise UserError(
            f"{out} has an ending that names no format. Use .json, .csv, .md, .html or .zip, or give --format."
        )
    with opened(data, database) as store:
        if model is not None and not store.models(model) and not store.page(RunFilter(model=model), 1)[0]:
            names = ", ".join(dict.fromkeys(known.name for known in store.models())) or "none"
            raise UserError(f"No model is named {model!r}. The stored models are: {names}.")
        if chosen is Format.archive and not (store.models() or store.run_count() or store.tokens.all()):
            raise UserError(f"There is nothing to archive in {store.title}. Check --data and --database.")
        wanted = RunFilter(model=model, id=run)
        kind = cast(formats.ExportFormat, chosen.value)
        if visits:
            chunks: Iterable[str | bytes] = export_visits(store, model, None, kind)
        else:
            chunks = archive_chunks(store) if chosen is Format.archive else formats.export(store, wanted, kind)
        if out:
            write_output(out, chunks)
        else:
            sys.stdout.buffer.writelines(as_bytes(chunks))
        if chosen is Format.archive:
            stderr.print(printable(f"Archived {holdings(store)}."))
            if bare := without_files(store):
                warn(f"The data folder has no files of {first_few(bare)}, so the archive has none. Check --data.")
