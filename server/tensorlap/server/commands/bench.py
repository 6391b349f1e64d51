import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import Verbose, live_progress
from tensorlap.converter.commands.options import (
    Activation,
    Columns,
    ImageChannels,
    ImageRange,
    ImageResize,
    Labels,
    Quantize,
    Sample,
    Shape,
    Signature,
    Task,
    TaskOutput,
    Truth,
    named_paths,
    named_titles,
)
from tensorlap.converter.options import SampleOptions
from tensorlap.server.commands.conversion_options import taking_conversion_options
from tensorlap.server.commands.options import (
    BrowserName,
    Connect,
    Data,
    Database,
    Markdown,
    Runtimes,
    Threshold,
    Timeout,
)


class Preset(StrEnum):
    quick = "quick"
    thorough = "thorough"


@taking_conversion_options
def bench(
    sources: Annotated[list[Path], typer.Argument(metavar="SOURCE...", help="Models, bundles or TF.js models.")],
    backends: Annotated[
        str | None, typer.Option(metavar="LIST", help="From webgpu,webgl,wasm,cpu. Default: all that the browser has.")
    ] = None,
    runtimes: Runtimes = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From tune, or the word half for forced half precision.")
    ] = None,
    chain: Annotated[
        str | None, typer.Option(metavar="LIST", help="For a split model, each part's backend. Default: wasm,webgl.")
    ] = None,
    engine: Annotated[
        str, typer.Option(metavar="LIST", help="Convert with each of these, from tensorlap,tensorflowjs.")
    ] = "tensorlap",
    signature: Signature = None,
    shape: Shape = None,
    quantize: Quantize = None,
    sample: Sample = None,
    truth: Truth = None,
    columns: Columns = None,
    task: Task = None,
    task_output: TaskOutput = None,
    activation: Activation = None,
    labels: Labels = None,
    image_range: ImageRange = None,
    image_resize: ImageResize = None,
    image_channels: ImageChannels = None,
    preset: Annotated[Preset, typer.Option(help="How many trials and samples to take.")] = Preset.quick,
    trials: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=50, help="Default: 5; 10 if thorough or with --baseline.")
    ] = None,
    repeat_visit: Annotated[bool, typer.Option("--repeat-visit", help="Also time a start with warm caches.")] = False,
    main_thread: Annotated[bool, typer.Option("--main-thread", help="Also time how long a page is blocked.")] = False,
    sustain: Annotated[int, typer.Option(metavar="SECONDS", min=0, max=3600, help="Also run for this long.")] = 0,
    profile: Annotated[bool, typer.Option("--profile", help="Also find out why it is slow or wrong.")] = False,
    timeout: Timeout = 120,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="Your name for this device or set-up.")] = None,
    browser: BrowserName = "chromium",
    connect: Connect = None,
    require_gpu: Annotated[bool, typer.Option("--require-gpu", help="Fail on a software renderer.")] = False,
    budget: Annotated[
        str | None, typer.Option(metavar="LIMITS", help="As in first=2s,total=5MB,accuracy=0.98.")
    ] = None,
    baseline: Annotated[Path | None, typer.Option(metavar="SOURCE", help="Time this in turns, and compare.")] = None,
    threshold: Threshold = "10%",
    json: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the runs as JSON.")] = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take a profile, and write it for Perfetto.")
    ] = None,
    markdown: Markdown = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the report as one web page.")] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Convert there, and store the runs there. Reads TENSORLAP_TOKEN.")
    ] = None,
    data: Data = None,
    database: Database = None,
    verbose: Verbose = False,
    *,
    conversion: dict[str, Any],
) -> None:
    """Time models in a headless browser, and check their answers."""
    from tensorlap.server.benchmarking.job import Job
    from tensorlap.server.benchmarking.request import Request
    from tensorlap.server.exports.console import print_blocks

    if server and any(argument.partition("=")[0] in ("--data", "--database") for argument in sys.argv):
        raise UserError("--server stores the runs there. Leave out --data and --database.")
    request = Request(
        sources=sources,
        backends=backends,
        runtimes=runtimes,
        recipe=recipe,
        chain=chain,
        engine=engine,
        signature=signature,
        shapes=shape,
        quantize=quantize,
        conversion=conversion,
        samples=SampleOptions(
            named_paths(sample),
            labels,
            image_range,
            image_resize,
            image_channels,
            truth,
            task,
            task_output,
            activation,
            columns=named_titles(columns),
        ),
        preset=preset.value,
        trials=trials,
        repeat_visit=repeat_visit,
        main_thread=main_thread,
        sustain=sustain,
        profile=profile,
        timeout=timeout,
        label=label,
        browser=browser,
        connect=connect,
        require_gpu=require_gpu,
        budget=budget,
        baseline=baseline,
        threshold=threshold,
        json=json,
        trace=trace,
        markdown=markdown,
        html=html,
        server=server,
        data=data,
        database=database,
        verbose=verbose,
    )
    with Job(request) as job:
        with live_progress() as show:
            assessment = job.run(show)
        print_blocks(assessment.blocks)
        job.deliver(assessment)
    raise typer.Exit(0 if assessment.passed else 1)
