import shlex
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import Verbose, live_progress, stdout, warn
from tensorlap.common.text import printable
from tensorlap.converter.commands import options as shared
from tensorlap.converter.commands.summary import print_rows, signature_rows
from tensorlap.converter.options import SampleOptions


def split(
    source: shared.Source,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder, or a conversion to replace.")],
    at: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="Cut after these. Default: the embedding lookups.")
    ] = None,
    saved_model: Annotated[bool, typer.Option("--saved-model", help="Write the parts as SavedModels.")] = False,
    name: shared.Name = None,
    sample: shared.Sample = None,
    signature: shared.Signature = None,
    shape: shared.Shape = None,
    pin: shared.Pin = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
    verbose: Verbose = False,
) -> None:
    """Cut a model into parts that can each run on a backend of their own."""
    from tensorlap.bundle.destination import check_destination
    from tensorlap.bundle.reading import bundle_folder
    from tensorlap.converter.options import ConvertOptions
    from tensorlap.converter.samples.user_samples import check_paths
    from tensorlap.converter.sources.detect import detect
    from tensorlap.converter.startup import tensorflow_started

    if bundle_folder(source.expanduser()) or (found := detect(source)).format == "tfjs":
        raise UserError(f"{source} is converted already, and its layers are fused. Give the model it was made from.")
    reading = shared.load_options(signature, None, None, shape, imports, trust, pin)
    options = ConvertOptions(out.expanduser(), name, reading, SampleOptions(shared.named_paths(sample)))
    if saved_model and options.out.is_dir() and any(options.out.iterdir()):
        raise UserError(f"{out} is not empty. Give a new or empty folder for the SavedModels.")
    check_destination(options.out, False)
    check_paths(options.samples)
    with live_progress() as show:
        show("Starting TensorFlow")
        with tensorflow_started(verbose):
            from tensorlap.converter.split.writing import split_into_bundles, split_into_saved_models

            write = split_into_saved_models if saved_model else split_into_bundles
            parts = write(found, options, shared.names(at), show)

    for part in parts:
        print_rows(str(options.out / part.folder), signature_rows(part.inputs, part.outputs, (), part.weight_bytes))
    for part in parts:
        for warning in part.warnings:
            warn(f"{part.folder}: {warning}")
    stdout.print(f"Run one after the other, the {len(parts)} parts give the whole model's answers.")
    if not saved_model:
        stdout.print(printable(f"Time them beside the whole model: tensorlap bench {shlex.quote(str(options.out))}"))
