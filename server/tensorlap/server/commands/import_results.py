from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.converter.terminal import stdout
from tensorlap.server.commands.options import Data


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="JSON from `export` or `bench --json`.")],
    data: Data = None,
) -> None:
    """Add exported runs to the stored ones."""
    from tensorlap.server.exports.results_file import read_results_file
    from tensorlap.server.storage.store import Store

    contents = [read_results_file(path) for path in files]
    results = [result for content in contents for result in content.results]
    with closing(Store(data)) as store:
        added = store.add_all([model for content in contents for model in content.models], results)
    known = len(results) - added
    stdout.print(f"Imported {added} run{'' if added == 1 else 's'}{f'; {known} already stored' if known else ''}.")
