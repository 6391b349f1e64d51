from pathlib import Path
from typing import Annotated, Literal

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import Verbose, live_progress, warn
from tensorlap.converter.commands import options as shared
from tensorlap.converter.commands.summary import backend_rows, print_rows, signature_rows, task_rows


def inspect(
    source: shared.Source,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, with the name of every node.")] = False,
    snippet: Annotated[bool, typer.Option("--snippet", help="Print JavaScript that loads and runs it.")] = False,
    runtime: Annotated[
        Literal["tfjs", "tensorlap"] | None,
        typer.Option(metavar="NAME", help="For --snippet: tensorlap, or by default tfjs if that runs it."),
    ] = None,
    tensorboard: Annotated[Path | None, typer.Option(metavar="DIR", help="Write its graph for TensorBoard.")] = None,
    signature: shared.Signature = None,
    inputs: shared.Inputs = None,
    outputs: shared.Outputs = None,
    shape: shared.Shape = None,
    pin: shared.Pin = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
    verbose: Verbose = False,
) -> None:
    """Show a model's signature, sizes and ops, and where it would run."""
    import contextlib
    import shlex
    import sys

    from tensorlap.bundle.reading import MODEL_FILE, bundle_folder, read_bundle
    from tensorlap.bundle.snippets import snippet_for
    from tensorlap.bundle.tfjs_model import read_json
    from tensorlap.common.scratch import scratch_folder
    from tensorlap.converter.conversion import run_conversion
    from tensorlap.converter.inspection import inspect_bundle, inspect_model
    from tensorlap.converter.options import ConvertOptions
    from tensorlap.converter.sources.detect import detect
    from tensorlap.converter.startup import tensorflow_started

    if runtime and not snippet:
        raise UserError("--runtime says what the snippet is for. Add --snippet.")
    if snippet and json:
        raise UserError("--snippet prints JavaScript, and --json prints JSON. Keep one of the two.")
    tensorboard = tensorboard and tensorboard.expanduser()
    options = shared.load_options(signature, inputs, outputs, shape, imports, trust, pin)
    with scratch_folder() as scratch, live_progress() as show, contextlib.redirect_stdout(sys.stderr):
        folder = bundle_folder(source.expanduser())
        if folder is None and (snippet or detect(source).format == "tfjs"):
            folder = run_conversion(source, ConvertOptions(scratch, load=options), verbose, show).path
        if folder is None:
            show("Starting TensorFlow")
            with tensorflow_started(verbose):
                found = inspect_model(detect(source), options, show, tensorboard)
        else:
            bundle = read_bundle(folder)
            found, is_ours_alone = inspect_bundle(bundle), bundle.manifest.is_for_own_runtime_alone
            runtime = runtime or ("tensorlap" if is_ours_alone else "tfjs")
            code = snippet_for(runtime, bundle.manifest, read_json(folder / MODEL_FILE))
            if tensorboard:
                with tensorflow_started(verbose):
                    from tensorlap.converter.tensorboard import outline_of_tfjs, write_graphs

                    write_graphs({"browser": outline_of_tfjs(read_json(folder / MODEL_FILE))}, tensorboard)
    if snippet:
        print(code, end="")
        return
    if json:
        print(found.model_dump_json(indent=1))
        return

    def counted(ops: dict[str, int]) -> str:
        return f"{sum(ops.values())} in all: " + ", ".join(f"{count} {op}" for op, count in ops.items())

    rows = [("Signatures", ", ".join(found.signatures))] if len(found.signatures) > 1 else []
    rows += task_rows(found.task)
    rows += signature_rows(found.inputs, found.outputs, found.guards, found.weight_bytes)
    rows += [("Source ops", counted(found.source_ops))] if found.source_ops else []
    if found.obstacles:
        rows += [("Refused", obstacle) for obstacle in found.obstacles]
        rows += [("Try", found.advice)] if found.advice else []
    else:
        rows += [("Browser ops", counted(found.ops)), *backend_rows(found.backends, found.tfjs_backends, found.limits)]
    viewer = f"tensorboard --logdir {shlex.quote(str(tensorboard))}"
    rows += [("Its graph", f"pip install tensorboard; {viewer}")] if tensorboard else []
    print_rows(f"{found.name} ({found.format.replace('_', ' ')})", rows)
    for warning in found.warnings:
        warn(warning)
