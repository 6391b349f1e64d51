"""Markdown for a pull request, in which users' text cannot become a link, a mention or a table's border."""

import re
from collections.abc import Container, Iterable, Sequence

from tensorlap.server.exports.document import Block, Heading, Note
from tensorlap.server.exports.tables import FIGURE_COLUMNS, Table

# GitHub links these even when they are escaped, unless something stands inside them.
AUTOLINK_STARTS = re.compile(r"(@|#|\bwww|\bGH-|:)(?=[\w./])")
WORD_JOINER = "&#8288;"


def markdown(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block, blocks))


def markdown_table(table: Table) -> str:
    if not table.rows:
        return "No runs.\n"
    return markdown_rows(table.columns, FIGURE_COLUMNS, table.cells)


def markdown_rows(titles: Sequence[str], of_figures: Container[str], cells: Iterable[Sequence[str]]) -> str:
    rule = ["---:" if title in of_figures else "---" for title in titles]
    rows = [titles, rule, *([escape(cell) for cell in row] for row in cells)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def escape(text: str) -> str:
    pieces = AUTOLINK_STARTS.sub("\\1\0", " ".join(text.replace("\0", "").split())).split("\0")
    return WORD_JOINER.join(re.sub(r"([\\`*_\[\]<>|~&$#]|^[-+])", r"\\\1", piece) for piece in pieces)


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return markdown_table(block)
    if isinstance(block, Heading):
        return f"### {escape(block.text)}\n"
    if isinstance(block, Note):
        return "".join(f"- {escape(line)}\n" for line in block.lines)
    return f"{escape(block)}\n"
