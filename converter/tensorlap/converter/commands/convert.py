import shlex
import subprocess
import sys
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.converter import api
from tensorlap.converter.commands import options as shared
from tensorlap.converter.commands.summary import backend_rows, print_rows, signature_rows
from tensorlap.converter.report import Report
from tensorlap.converter.terminal import Verbose, format_ms, live_progress, printable, stdout, warn


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"


def convert(
    source: shared.Source,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder, or a bundle to replace.")],
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Groups a model's versions. Default: the file's name.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Also check the answers in a headless browser.")] = False,
    signature: shared.Signature = None,
    inputs: shared.Inputs = None,
    outputs: shared.Outputs = None,
    shape: shared.Shape = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
    device: Annotated[
        Device, typer.Option(help="Where TensorFlow is timed; auto takes CUDA if present.")
    ] = Device.auto,
    verbose: Verbose = False,
) -> None:
    """Convert a model into a bundle that TensorFlow.js loads."""
    options = shared.load_options(signature, inputs, outputs, shape, imports, trust)
    with live_progress() as show:
        report = api.convert(
            source, out, name=name, device=device.value, verbose=verbose, progress=show, **vars(options)
        )
    _print(report, verbose)
    for warning in report.warnings:
        warn(warning)
    if verify:
        raise typer.Exit(_run_in_browser(report))
    stdout.print(printable(f"Try it in a browser: tensorlap bench {shlex.quote(str(report.path))}"))


def _print(report: Report, with_passes: bool) -> None:
    rows = [
        *signature_rows(report.inputs, report.outputs, report.weight_bytes),
        ("TensorFlow", f"{format_ms(report.native_ms)} an inference ({report.native_device})"),
        ("Run it with", "model.executeAsync()" if report.needs_async else "model.execute()"),
        *backend_rows(report.backends),
    ]
    for log in report.passes if with_passes else ():
        declined = "".join(f"; left {count} because {reason}" for reason, count in log.declined.items())
        rows += [("Pass", f"{log.name}: {log.rewrites}{declined}")] if log.rewrites or declined else []
    print_rows(f"Converted {report.name} into {report.path}", rows)


def _run_in_browser(report: Report) -> int:
    """Through the command, because the converter does not import the server. Stores nothing."""
    usable = [name for name, each in report.backends.items() if each.verdict != "fails"]
    choice = ["--backends", ",".join(usable)] if len(usable) < len(report.backends) else []
    with tempfile.TemporaryDirectory() as data:
        bench = ["bench", str(report.path.absolute()), "--trials", "1", "--data", data, *choice]
        return subprocess.run([sys.executable, "-P", "-m", "tensorlap.server", *bench]).returncode
