"""The rows that `convert` and `inspect` both print."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tensorlap.converter.terminal import format_bytes, printable, stdout

if TYPE_CHECKING:
    from tensorlap.converter.manifest import BackendVerdict, Port

Row = tuple[str, str]
LABEL_WIDTH = 14


def signature_rows(inputs: Sequence[Port], outputs: Sequence[Port], weight_bytes: int) -> list[Row]:
    return [
        *(("Input", str(port)) for port in inputs),
        *(("Output", str(port)) for port in outputs),
        ("Weights", format_bytes(weight_bytes)),
    ]


def backend_rows(backends: Mapping[str, BackendVerdict]) -> list[Row]:
    return [(name, ": ".join(filter(None, [each.verdict, " ".join(each.reasons)]))) for name, each in backends.items()]


def print_rows(title: str, rows: Iterable[Row]) -> None:
    width = max(shutil.get_terminal_size((120, 0)).columns, 60) - LABEL_WIDTH
    stdout.print(printable(title))
    for label, text in rows:
        lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
        stdout.print(f"  {label}".ljust(LABEL_WIDTH) + f"\n{' ' * LABEL_WIDTH}".join(lines))
