from pathlib import Path
from typing import Annotated

import typer

from tensorlap.server.benchmarking.choices import parse_threshold
from tensorlap.server.commands.options import Markdown, Threshold


def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE.json", help="Results from before the change.")],
    new: Annotated[Path, typer.Argument(metavar="NEW.json", help="Results from after it.")],
    threshold: Threshold = "10%",
    markdown: Markdown = None,
) -> None:
    """Say whether saved results are slower than earlier ones."""
    from tensorlap.server.analysis import comparison as sums
    from tensorlap.server.exports.console import print_blocks
    from tensorlap.server.exports.document import Note, comparison_blocks
    from tensorlap.server.exports.markdown import markdown as as_markdown
    from tensorlap.server.exports.output import check_output, write_output
    from tensorlap.server.exports.results_file import read_results_file

    limit = parse_threshold(threshold)
    if markdown:
        check_output(markdown)
    pairs, alone = sums.pair_up(read_results_file(base).results, read_results_file(new).results)
    comparison = sums.compare(pairs, limit)
    blocks = list(comparison_blocks(comparison))
    if alone:
        blocks.append(Note([f"{run.model} on {run.backend_name} is in only one of the files." for run in alone]))
    print_blocks(blocks)
    if markdown:
        write_output(markdown, [as_markdown(blocks)])
    raise typer.Exit(1 if comparison.fails else 0)
