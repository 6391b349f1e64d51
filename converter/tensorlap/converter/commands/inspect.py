from typing import Annotated

import typer

from tensorlap.converter.commands import options as shared
from tensorlap.converter.commands.summary import backend_rows, print_rows, signature_rows
from tensorlap.converter.terminal import Verbose, live_progress, warn


def inspect(
    source: shared.Source,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, with the name of every node.")] = False,
    signature: shared.Signature = None,
    inputs: shared.Inputs = None,
    outputs: shared.Outputs = None,
    shape: shared.Shape = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
    verbose: Verbose = False,
) -> None:
    """Show a model's signature, sizes and ops, and where it would run. Writes nothing."""
    import contextlib
    import sys

    from tensorlap.converter.bundle import bundle_folder, read_bundle
    from tensorlap.converter.inspection import inspect_bundle, inspect_model
    from tensorlap.converter.load.detect import detect
    from tensorlap.converter.startup import tensorflow_started

    options = shared.load_options(signature, inputs, outputs, shape, imports, trust)
    if folder := bundle_folder(source.expanduser()):
        found = inspect_bundle(read_bundle(folder))
    else:
        model_file = detect(source)
        with live_progress() as show, contextlib.redirect_stdout(sys.stderr):
            show("Starting TensorFlow")
            with tensorflow_started(verbose):
                found = inspect_model(model_file, options, show)
    if json:
        print(found.model_dump_json(indent=1))
        return

    def counted(ops: dict[str, int]) -> str:
        return f"{sum(ops.values())} in all: " + ", ".join(f"{count} {op}" for op, count in ops.items())

    rows = [("Signatures", ", ".join(found.signatures))] if len(found.signatures) > 1 else []
    rows += signature_rows(found.inputs, found.outputs, found.weight_bytes)
    rows += [("Source ops", counted(found.source_ops))] if found.source_ops else []
    if found.obstacles:
        rows += [("Refused", obstacle) for obstacle in found.obstacles]
    else:
        rows += [("Browser ops", counted(found.ops)), *backend_rows(found.backends)]
    print_rows(f"{found.name} ({found.format.replace('_', ' ')})", rows)
    for warning in found.warnings:
        warn(warning)
