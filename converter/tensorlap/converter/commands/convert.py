import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.converter import api
from tensorlap.converter.report import Report
from tensorlap.converter.terminal import Verbose, format_bytes, format_ms, live_progress, printable, stdout, warn


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"


def convert(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A .keras file, .h5 file or SavedModel folder.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder, or a bundle to replace.")],
    name: Annotated[str | None, typer.Option(help="Groups a model's versions. Default: the file's name.")] = None,
    device: Annotated[
        Device, typer.Option(help="Where TensorFlow is timed; auto takes CUDA if present.")
    ] = Device.auto,
    verbose: Verbose = False,
) -> None:
    """Convert a model into a bundle that TensorFlow.js loads."""
    with live_progress() as show:
        report = api.convert(source, out, name=name, device=device.value, verbose=verbose, progress=show)
    stdout.print(printable(_summary(report, verbose)))
    for warning in report.warnings:
        warn(warning)


def _summary(report: Report, with_passes: bool) -> str:
    rows = [
        *(("Input", str(port)) for port in report.inputs),
        *(("Output", str(port)) for port in report.outputs),
        ("Weights", format_bytes(report.weight_bytes)),
        ("TensorFlow", f"{format_ms(report.native_ms)} an inference ({report.native_device})"),
    ]
    for log in report.passes if with_passes else ():
        declined = "".join(f"; left {count} because {reason}" for reason, count in log.declined.items())
        rows.append(("Pass", f"{log.name}: {log.rewrites}{declined}"))
    return "\n".join(
        [
            f"Converted {report.name} into {report.path}",
            *(f"  {label:12}{text}" for label, text in rows),
            f"Try it in a browser: tensorlap bench {shlex.quote(str(report.path))}",
        ]
    )
