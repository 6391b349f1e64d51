"""Blocks in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from tensorlap.common.terminal import stdout
from tensorlap.common.text import printable
from tensorlap.server.exports.document import Block, Heading, Note
from tensorlap.server.exports.tables import FIGURE_COLUMNS, Table

COLOURS = {"ok": "green", "met": "green", "wrong": "red", "failed": "red", "missed": "red", "disturbed": "yellow"}
LOG_WIDTH = 160


def print_blocks(blocks: Iterable[Block]) -> None:
    for block in blocks:
        stdout.print()
        if isinstance(block, Heading):
            stdout.print(printable(block.text), style="bold")
        elif isinstance(block, Note):
            stdout.print("\n".join(f"- {printable(line)}" for line in block.lines))
        elif isinstance(block, Table):
            _print_table(block)
        else:
            stdout.print(printable(block))


def _print_table(table: Table) -> None:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in table.columns:
        shown.add_column(title, justify="right" if title in FIGURE_COLUMNS else "left", overflow="fold")
    for row in table.cells:
        shown.add_row(*(Text(printable(cell), COLOURS.get(cell, "")) for cell in row))
    if not stdout.is_terminal:
        stdout.width = LOG_WIDTH
    stdout.print(shown, soft_wrap=False)
