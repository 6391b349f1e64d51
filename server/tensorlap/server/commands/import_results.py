from pathlib import Path
from typing import Annotated

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import stdout
from tensorlap.common.text import printable
from tensorlap.server.commands.options import Data, Database


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Results as JSON, or one archive.")],
    data: Data = None,
    database: Database = None,
) -> None:
    """Add exported runs or visits to the stored ones."""
    from tensorlap.server.exports.archive import holdings, import_archive, is_archive
    from tensorlap.server.exports.results_file import read_results_file
    from tensorlap.server.storage.store import opened

    archives = list(filter(is_archive, files))
    if archives and files[1:]:
        raise UserError(f"{archives[0]} is an archive. Import it on its own.")
    contents = [] if archives else [read_results_file(path) for path in files]
    results = [result for content in contents for result in content.results]
    visits = [visit for content in contents for visit in content.visits]
    with opened(data, database) as store:
        if archives:
            added, total = import_archive(store, archives[0])
        else:
            models = [model for each in contents for model in each.models]
            added, total = store.add_all(models, results, visits), len(results)
        known = f"; {total - added} already stored" if total > added else ""
        if total or not visits:
            stdout.print(f"Imported {added} run{'' if added == 1 else 's'}{known}.")
        if visits:
            stdout.print(f"Imported {len(visits):,} visit{'' if len(visits) == 1 else 's'}.")
        if archives:
            stdout.print(printable(f"Now in {holdings(store)}."))
