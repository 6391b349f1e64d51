"""What all commands share: plain-text output, live progress, and errors without a traceback."""

import io
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text
from typer.core import TyperCommand

from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.text import printable

REPEAT_SECONDS = 3

Command = Callable[..., None]
_PARSERS: dict[Command, type[TyperCommand]] = {}

Verbose = Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's logs, and the traceback of a fault.")]

# Names and paths are the user's text, so Rich must not read markup or emoji codes in them.
stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def parsed_by(parser: type[TyperCommand]) -> Callable[[Command], Command]:
    """For a command whose arguments Typer alone cannot read."""

    def mark(command: Command) -> Command:
        _PARSERS[command] = parser
        return command

    return mark


def add_command(app: typer.Typer, command: Command) -> None:
    app.command(command.__name__.rstrip("_"), cls=_PARSERS.get(command))(command)


def run_commands(program: str, commands: Sequence[Command]) -> None:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for command in commands:
        add_command(app, command)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    _stop_once()
    try:
        app(prog_name=program)
    except UserError as error:
        _fail(str(error), error.exit_status)
    except Exception as error:
        if "--verbose" in sys.argv:
            raise
        _fail(
            f"tensorlap met a fault of its own: {summary_of(error)}. Run it again with --verbose, and report that.", 1
        )


def warn(message: str) -> None:
    stderr.print(Text.assemble(("Warning: ", "bold yellow"), printable(message)))


@contextmanager
def live_progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current step: beside a spinner in a terminal, as a line of its own in a log."""
    if not stderr.is_terminal:
        yield lambda step: stderr.print(f"{printable(step)}…")
        return
    # A descriptor of its own, because the usual one is shut off while TensorFlow starts.
    with (
        os.fdopen(os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors="replace") as stream,
        Console(file=stream).status("") as status,
    ):
        yield lambda step: status.update(Text(printable(step)))


def wait_for_a_signal() -> None:
    while True:
        time.sleep(0.5)  # a signal that lands on another thread is noticed only between sleeps


def format_share(share: float) -> str:
    return f"{100 * share:.2g}%" if 1e-6 <= share < 0.995 else f"{share:.0%}"


def format_score(metric: str, value: float) -> str:
    """An accuracy or an agreement is never rounded up to 100%."""
    return f"{value:.4g}" if metric == "mean_error" else f"{math.floor(value * 10_000 + 1e-6) / 100:g}%"


def format_rate(tokens_a_second: float) -> str:
    return f"{float(f'{tokens_a_second:.3g}'):,g} tokens/s"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def format_bytes(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} GB"


def format_ms(ms: float) -> str:
    if ms < 999.5:
        return f"{ms:.3g} ms" if ms >= 1 else f"{ms:.2g} ms"
    return f"{ms / 1000:.3g} s" if ms < 999_500 else f"{ms / 1000:.0f} s"


def _stop_once() -> None:
    """Clean up after SIGTERM as after Ctrl-C. npm repeats a terminal's signal, and that must not cut the clean-up."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > REPEAT_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        stdout.print(f"tensorlap {version('tensorlap')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Will your model run in a browser, does it give the same answers, and how fast is it there?"""


def _fail(message: str, exit_status: int) -> None:
    stderr.print(Text.assemble(("Error: ", "bold red"), printable(message)))
    sys.exit(exit_status)


def format_factor(ratio: float) -> str:
    """Of a ratio above 1, as in "1.25 times"."""
    return f"{ratio:,.{0 if ratio >= 100 else 1 if round(ratio, 2) > 2 else 2}f} times"


def format_slowdown(ratio: float) -> str:
    return f"{format_factor(ratio)} as slow" if ratio >= 2 else f"{ratio - 1:.0%} slower"
