import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.scratch import scratch_folder
from tensorlap.common.terminal import Verbose, live_progress, parsed_by, stdout, warn
from tensorlap.common.text import printable
from tensorlap.converter.commands import options as shared
from tensorlap.converter.commands.official_flags import WithOfficialFlags, apply_flags
from tensorlap.converter.commands.summary import print_report
from tensorlap.converter.options import SampleOptions, WriteOptions
from tensorlap.converter.report import Report


@parsed_by(WithOfficialFlags)
def convert(
    context: typer.Context,
    source: shared.Source,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder, or a conversion to replace.")],
    name: shared.Name = None,
    verify: Annotated[bool, typer.Option("--verify", help="Also check the answers in a headless browser.")] = False,
    sample: shared.Sample = None,
    truth: shared.Truth = None,
    columns: shared.Columns = None,
    task: shared.Task = None,
    task_output: shared.TaskOutput = None,
    activation: shared.Activation = None,
    labels: shared.Labels = None,
    image_range: shared.ImageRange = None,
    image_resize: shared.ImageResize = None,
    image_channels: shared.ImageChannels = None,
    quantize: shared.Quantize = None,
    max_error: shared.MaxError = None,
    max_accuracy_loss: shared.MaxAccuracyLoss = None,
    layout: Annotated[
        Literal["graph", "layers"] | None, typer.Option(metavar="KIND", help="graph (default), or layers to train on.")
    ] = None,
    engine: Annotated[
        Literal["tensorlap", "tensorflowjs"], typer.Option(metavar="NAME", help="tensorlap, or tensorflowjs.")
    ] = "tensorlap",
    model_only: Annotated[bool, typer.Option("--model-only", help="Write no samples and no manifest.")] = False,
    no_optimize: shared.NoOptimize = False,
    intermediates: shared.Intermediates = False,
    context_length: shared.Context = None,
    signature: shared.Signature = None,
    inputs: shared.Inputs = None,
    outputs: shared.Outputs = None,
    shape: shared.Shape = None,
    pin: shared.Pin = None,
    state: shared.State = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
    device: Annotated[
        Literal["auto", "cpu"], typer.Option(metavar="WHERE", help="TensorFlow is timed on: auto (CUDA first) or cpu.")
    ] = "auto",
    verbose: Verbose = False,
) -> None:
    """Convert a model into a bundle that TensorFlow.js loads.

    The flags of tensorflowjs_converter work too: see docs/migrating.md.
    """
    from tensorlap.converter.conversion import run_conversion
    from tensorlap.converter.options import ConvertOptions

    if verify and model_only:
        raise UserError("--verify needs the samples that --model-only leaves out. Convert once with each.")
    options = ConvertOptions(
        out.expanduser(),
        name,
        shared.load_options(signature, inputs, outputs, shape, imports, trust, pin, context_length, state),
        SampleOptions(
            shared.named_paths(sample),
            labels,
            image_range,
            image_resize,
            image_channels,
            truth,
            task,
            task_output,
            activation,
            columns=shared.named_titles(columns),
        ),
        WriteOptions(
            layout or "graph",
            engine,
            {quantize: ()} if quantize else {},
            max_error,
            model_only=model_only,
            optimize=not no_optimize,
            intermediates=intermediates,
            max_accuracy_loss=max_accuracy_loss,
        ),
        device,
    )
    with live_progress() as show:
        report = run_conversion(source, apply_flags(context.obj, source, options, layout), verbose, show)
    print_report(report, verbose)
    for warning in report.warnings:
        warn(warning)
    if verify:
        raise typer.Exit(_run_in_browser(report))
    advice = (
        "For code that loads it: tensorlap inspect --snippet" if model_only else "Try it in a browser: tensorlap bench"
    )
    stdout.print(printable(f"{advice} {shlex.quote(str(report.path))}"))


def _run_in_browser(report: Report) -> int:
    """Through the command, because the converter does not import the server. Stores nothing."""
    usable = [name for name, each in report.backends.items() if each.verdict != "fails"]
    choice = ["--backends", ",".join(usable)] if len(usable) < len(report.backends) else []
    with scratch_folder() as data:
        bench = ["bench", str(report.path.absolute()), "--trials", "1", "--data", str(data), *choice]
        return subprocess.run([sys.executable, "-P", "-m", "tensorlap.server", *bench]).returncode
