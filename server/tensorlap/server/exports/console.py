"""Blocks in the terminal."""

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from tensorlap.common.terminal import stdout
from tensorlap.common.text import printable
from tensorlap.server.exports.document import Block, Heading, Note
from tensorlap.server.exports.tables import FIGURE_COLUMNS, Table

COLOURS = {"ok": "green", "met": "green", "wrong": "red", "failed": "red", "missed": "red", "disturbed": "yellow"}
LOG_WIDTH = 160


def as_text(blocks: Iterable[Block]) -> str:
    text = io.StringIO()
    print_blocks(
        blocks,
        Console(
            file=text,
            markup=False,
            emoji=False,
            highlight=False,
            soft_wrap=True,
            force_jupyter=False,
            color_system=None,
        ),
    )
    return text.getvalue().strip("\n")


def print_blocks(blocks: Iterable[Block], console: Console = stdout) -> None:
    for block in blocks:
        console.print()
        if isinstance(block, Heading):
            console.print(printable(block.text), style="bold")
        elif isinstance(block, Note):
            console.print("\n".join(f"- {printable(line)}" for line in block.lines))
        elif isinstance(block, Table):
            _print_table(block, console)
        else:
            console.print(printable(block))


def _print_table(table: Table, console: Console) -> None:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title in table.columns:
        shown.add_column(title, justify="right" if title in FIGURE_COLUMNS else "left", overflow="fold")
    for row in table.cells:
        shown.add_row(*(Text(printable(cell), COLOURS.get(cell, "")) for cell in row))
    if not console.is_terminal:
        console.width = LOG_WIDTH
    console.print(shown, soft_wrap=False)
