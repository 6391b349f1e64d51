import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import Verbose, live_progress, stdout
from tensorlap.common.text import printable
from tensorlap.server.benchmarking.choices import parse_list, parse_runtimes
from tensorlap.server.commands.conversion_options import as_flags, taking_conversion_options
from tensorlap.server.commands.options import (
    BrowserName,
    Connect,
    Data,
    Database,
    Runtimes,
    Timeout,
)
from tensorlap.server.records.backends import BACKENDS, GPU_BACKENDS


@taking_conversion_options
def tune(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A model, bundle or TF.js model.")],
    goal: Annotated[
        Literal["first", "steady", "memory"], typer.Option(metavar="WHAT", help="first (result), steady or memory.")
    ] = "steady",
    backends: Annotated[
        str | None, typer.Option(metavar="LIST", help="From webgpu,webgl,wasm,cpu. Default: the first three.")
    ] = None,
    runtimes: Runtimes = None,
    encodings: Annotated[
        str | None, typer.Option(metavar="LIST", help="First choose among float32,float16,int8,int4, or give all.")
    ] = None,
    budget: Annotated[int, typer.Option(metavar="SECONDS", min=1, max=86_400, help="How long to search.")] = 180,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="For the recipe. Default: NAME.recipe.json.")] = None,
    timeout: Timeout = 120,
    browser: BrowserName = "chromium",
    connect: Connect = None,
    data: Data = None,
    database: Database = None,
    verbose: Verbose = False,
    *,
    conversion: dict[str, Any],
) -> None:
    """Search encodings, runtimes, backends and flags for what suits a model on this device."""
    from tensorlap.server.benchmarking.headless.browsers import Browser
    from tensorlap.server.benchmarking.headless.encodings import choose_encoding, parse_encodings
    from tensorlap.server.benchmarking.headless.tuner import run_tuning
    from tensorlap.server.conversions.sources import add_source, check_wanted, identify, needs_converting
    from tensorlap.server.exports.console import print_blocks
    from tensorlap.server.exports.document import encodings_blocks, tuning_blocks
    from tensorlap.server.exports.output import check_output, write_output
    from tensorlap.server.page_files import require_page
    from tensorlap.server.storage.store import opened

    chosen = BACKENDS[:3] if backends is None else parse_list("--backends", backends, BACKENDS)
    if goal == "memory" and not (chosen := tuple(each for each in chosen if each in GPU_BACKENDS)):
        raise UserError("The goal memory is about GPU memory. Add webgl or webgpu to --backends.")
    libraries = None if runtimes is None else parse_runtimes(runtimes, chosen)
    identified = identify(source)
    kinds = parse_encodings(encodings, libraries, chosen)
    if kinds and not needs_converting(identified):
        raise UserError("--encodings is for a model that is yet to be converted. Give its source.")
    if kinds and conversion.keys() & {"quantize", "max_error", "max_accuracy_loss"}:
        raise UserError("--encodings chooses how to quantise. Leave out --quantize and the limits on its loss.")
    check_wanted(conversion, [identified])
    check_output(out or Path("recipe.json"))
    require_page()
    chosen_browser = Browser.choose(browser, connect)

    with opened(data, database) as store:
        with live_progress() as show:
            options = [conversion | ({} if kind == "float32" else {"quantize": kind}) for kind in kinds or ["float32"]]
            models = [add_source(store, identified, show, verbose, each) for each in options]
            trade, results = (
                choose_encoding(store, models, chosen_browser, chosen, timeout, show) if kinds else (None, [])
            )
        model = next((each for each in models if not trade or each.id == trade.chosen), None)
        if trade:
            print_blocks(encodings_blocks(models[0].name, trade, results))
        if model is None:
            raise typer.Exit(1)
        with live_progress() as show:
            attempts, outcome = run_tuning(store, model, chosen_browser, goal, libraries, chosen, budget, timeout, show)
    print_blocks(tuning_blocks(model, goal, attempts, outcome))
    if outcome.winner is None:
        raise typer.Exit(1)
    stdout.print(f"\n{outcome.winner.code}")
    path = out or Path(re.sub(r"[^\w-]+", "_", model.name) + ".recipe.json")
    write_output(path, [outcome.winner.file])
    again = [str(source), *as_flags(options[models.index(model)]), "--recipe", str(path)]
    stdout.print(printable(f"To run it again: tensorlap bench {shlex.join(again)}"))
