import os
import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, cast

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.scratch import scratch_folder
from tensorlap.common.terminal import Verbose, live_progress
from tensorlap.common.text import is_one_line
from tensorlap.converter.commands.options import Quantize, Shape, Signature
from tensorlap.server.commands.options import (
    BrowserName,
    Connect,
    Data,
    Database,
    Markdown,
    Runtimes,
    Threshold,
    Timeout,
    named_runtimes,
    parse_list,
    parse_runtimes,
    parse_threshold,
)
from tensorlap.server.records.backends import BACKENDS

ENGINES: tuple[Literal["tensorlap", "tensorflowjs"], ...] = ("tensorlap", "tensorflowjs")
MAX_LABEL_LENGTH = 200
BASELINE_TRIALS = 10  # the quick preset's five would miss too many slowdowns


class Preset(StrEnum):
    quick = "quick"
    thorough = "thorough"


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
    budget: Annotated[str | None, typer.Option(metavar="LIMITS", help="As in first=2s,wasm.p90=40ms,size=5MB.")] = None,
    baseline: Annotated[Path | None, typer.Option(metavar="SOURCE", help="Time this in turns, and compare.")] = None,
    threshold: Threshold = "10%",
    json: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the runs as JSON.")] = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take a profile, and write it for Perfetto.")
    ] = None,
    markdown: Markdown = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Convert there, and store the runs there. Reads TENSORLAP_TOKEN.")
    ] = None,
    data: Data = None,
    database: Database = None,
    verbose: Verbose = False,
) -> None:
    """Time models in a headless browser, and check their answers."""
    from tensorlap.converter.options import require_official_package
    from tensorlap.server.analysis.budget import parse_budgets
    from tensorlap.server.bench.chains import parse_chain
    from tensorlap.server.bench.gate import Demands, assess
    from tensorlap.server.bench.headless.browsers import Browser
    from tensorlap.server.bench.headless.driver import benchmarks
    from tensorlap.server.bench.remote import Remote
    from tensorlap.server.conversions.sources import (
        Source,
        add_source,
        conversion_request,
        identify,
        needs_converting,
        options_for,
    )
    from tensorlap.server.exports.console import print_blocks
    from tensorlap.server.exports.markdown import markdown as as_markdown
    from tensorlap.server.exports.output import check_output, write_output
    from tensorlap.server.exports.results_file import results_file_chunks
    from tensorlap.server.exports.trace import trace_chunks
    from tensorlap.server.page_files import require_page
    from tensorlap.server.records.recipes import read_recipe
    from tensorlap.server.records.runtimes import pairs_of
    from tensorlap.server.storage.store import RunFilter, opened

    chosen = BACKENDS if backends is None else parse_list("--backends", backends, BACKENDS)
    followed = read_recipe(recipe) if recipe else None
    if followed and backends is not None and followed.backend not in chosen:
        raise UserError(
            f"The recipe is for {followed.backend}, which --backends leaves out. Add it, or drop --backends."
        )
    chosen = (followed.backend,) if followed and backends is None else chosen
    libraries = parse_runtimes(runtimes, chosen)
    if followed and runtimes is not None and followed.runtime not in libraries:
        raise UserError(
            f"The recipe is for {followed.runtime}, which --runtimes leaves out. Add it, or drop --runtimes."
        )
    libraries = (followed.runtime,) if followed and runtimes is None else libraries
    pairs = pairs_of(libraries, chosen)
    if backends is not None and (idle := [each for each in chosen if each not in [pair.backend for pair in pairs]]):
        raise UserError(f"The runtime {libraries[0]} has no backend {idle[0]}. Give --runtimes all, or leave that out.")
    if chain is not None and "tfjs" not in libraries:
        raise UserError("A chain runs on the runtime tfjs. Add that to --runtimes.")
    demands = Demands(
        every_backend=backends is not None or followed is not None,
        gpu=require_gpu,
        budgets=[] if budget is None else parse_budgets(budget, pairs),
        threshold=parse_threshold(threshold) if baseline else None,
        runtimes=named_runtimes(runtimes),
    )
    engines = parse_list("--engine", engine, ENGINES)
    if "tensorflowjs" in engines:
        require_official_package()
    if baseline and engines[1:]:
        raise UserError("--baseline is compared with one conversion. Give one --engine.")
    if baseline and len(sources) > 1:
        raise UserError("--baseline is compared with one SOURCE. Give one, or run the command for each.")
    if label and not (is_one_line(label) and len(label) <= MAX_LABEL_LENGTH):
        raise UserError(f"The label must be one line of at most {MAX_LABEL_LENGTH} characters.")
    profile |= trace is not None
    request = conversion_request(signature, shape, quantize, profile)
    if server and engines != ("tensorlap",):
        raise UserError("A server converts with its own engine. Convert here with --engine, and give that bundle.")
    if server and any(argument.partition("=")[0] in ("--data", "--database") for argument in sys.argv):
        raise UserError("--server stores the runs there. Leave out --data and --database.")
    remote = Remote(server, os.environ.get("TENSORLAP_TOKEN")) if server else None
    identified = list(map(remote.identify if remote else identify, [baseline, *sources] if baseline else sources))
    if (signature or shape or quantize) and not any(map(needs_converting, identified)):
        raise UserError(
            "--signature, --shape and --quantize are for a model that is yet to be converted. Give its source."
        )
    for path in filter(None, [json, markdown, trace]):
        check_output(path)
    links = parse_chain(chain, identified)
    require_page()
    chosen_browser = Browser.choose(browser, connect)

    with ExitStack() as cleanup:
        if remote:
            data, database = cleanup.enter_context(scratch_folder()), None
        store = cleanup.enter_context(opened(data, database))
        with live_progress() as show:
            models = [
                remote.fetch(source, request, store, show)
                if remote
                else add_source(store, cast(Source, source), show, verbose, options_for(request, each))
                for source in identified
                for each in (engines if needs_converting(source) else engines[:1])
            ]
            settings = {
                "model": [model.id for model in models],
                "backends": ",".join(chosen),
                "recipe": followed and [str(followed if pair == followed.pair else pair) for pair in pairs],
                "runtimes": ",".join(libraries),
                "preset": preset.value,
                "trials": trials or (BASELINE_TRIALS if baseline else None),
                "repeat-visit": int(repeat_visit),
                "main-thread": int(main_thread),
                "sustain": sustain,
                "profile": int(profile),
                "chain": ",".join(links),
                "timeout": timeout,
                "label": label,
            }
            with benchmarks(store, chosen_browser, timeout, show, require_gpu) as run:
                benchmark = run({name: value for name, value in settings.items() if value})
        results = list(store.results(RunFilter(benchmark=benchmark)))
        blocks, passed = assess(models, results, demands)
        print_blocks(blocks)
        if json:
            write_output(json, results_file_chunks(results, store.model))
        if trace:
            write_output(trace, trace_chunks(results))
        if markdown:
            write_output(markdown, [as_markdown(blocks)])
        if remote:
            remote.deliver(results, store)
    raise typer.Exit(0 if passed else 1)
