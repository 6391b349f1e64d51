import gzip
import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.scratch import scratch_folder
from tensorlap.common.terminal import Verbose, format_bytes, live_progress, stdout, warn
from tensorlap.common.text import printable
from tensorlap.converter.commands import options as shared
from tensorlap.converter.commands.summary import price_rows, print_rows, score_rows, task_rows
from tensorlap.converter.options import ConvertOptions, LoadOptions, SampleOptions, WriteOptions


def ship(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A bundle, or anything that convert takes.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder, or a shipped one to replace.")],
    recipe: Annotated[Path | None, typer.Option(metavar="FILE", help="From tune: how the model is to run.")] = None,
    with_samples: Annotated[
        bool,
        typer.Option("--with-samples", help="Let the page's benchmark check with your samples, which it then holds."),
    ] = False,
    package_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="On npm. Default: the model's, with -model.")
    ] = None,
    package_version: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Default: a higher one whenever the package changes.")
    ] = None,
    report_to: Annotated[
        str | None, typer.Option(metavar="URL", help="Report visitors' times to this server. Reads TENSORLAP_TOKEN.")
    ] = None,
    report_from: Annotated[
        list[str] | None, typer.Option(metavar="ORIGIN", help="A site whose visitors may report. Repeatable.")
    ] = None,
    name: shared.Name = None,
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
    max_accuracy_loss: shared.MaxAccuracyLoss = None,
    context: shared.Context = None,
    signature: shared.Signature = None,
    shape: shared.Shape = None,
    pin: shared.Pin = None,
    state: shared.State = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
    verbose: Verbose = False,
) -> None:
    """Write a static folder: an npm package that runs the model, and a page to try it on."""
    from tensorlap.bundle.reading import bundle_folder, read_bundle
    from tensorlap.converter.conversion import run_conversion
    from tensorlap.server.benchmarking.remote import Remote
    from tensorlap.server.page_files import require_page
    from tensorlap.server.records.recipes import read_recipe
    from tensorlap.server.shipping.folder import check_folder, earlier_in, write_folder
    from tensorlap.server.shipping.naming import check_naming
    from tensorlap.server.shipping.package import Choices, package_of
    from tensorlap.server.shipping.reporting import reporting_origins
    from tensorlap.server.storage.bundle_files import gzip_size, model_of

    out, followed = out.expanduser(), read_recipe(recipe) if recipe else None
    load = shared.load_options(signature, None, None, shape, imports, trust, pin, context, state)
    samples = SampleOptions(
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
    )
    write = WriteOptions(quantize={quantize: ()} if quantize else {}, max_accuracy_loss=max_accuracy_loss)
    check_folder(out)
    check_naming(package_name, package_version)
    require_page()
    earlier, origins = earlier_in(out), reporting_origins(report_to, report_from or [])
    token = os.environ.get("TENSORLAP_TOKEN")
    register = None if report_to is None else Remote(report_to, token, "--report-to").registrar(origins)
    choices = Choices(followed, with_samples, package_name, package_version, earlier, register)
    with scratch_folder() as scratch, live_progress() as show:
        folder = bundle_folder(source.expanduser())
        if folder and (name, load, samples, write) != (
            None,
            LoadOptions(inputs=[], outputs=[]),
            SampleOptions([]),
            WriteOptions(),
        ):
            raise UserError(
                f"{source} is converted already, so it takes no option for converting. "
                "For those, give the model that it was made from."
            )
        folder = (
            folder or run_conversion(source, ConvertOptions(scratch, name, load, samples, write), verbose, show).path
        )
        show("Writing the package")
        model = model_of(read_bundle(folder))
        package = package_of(model, folder, choices)
        write_folder(out, package.files)

    manifest, code_bytes = (
        model.manifest,
        sum(gzip_size(x) if isinstance(x, Path) else len(gzip.compress(x)) for x in package.code),
    )
    sizes = f"{format_bytes(model.gzip_bytes)} of model and {format_bytes(code_bytes)} of code, on WASM"
    rows = [
        ("Package", f"{package.name} {package.version}"),
        *task_rows(package.description.task),
        *price_rows(manifest.quantisation, manifest.weight_bytes),
        *score_rows(manifest.score),
        *([("Photos", str(manifest.image))] if manifest.image else []),
        ("Download", f"{format_bytes(model.gzip_bytes + code_bytes)} in total, compressed: {sizes}"),
        *([("Recipe", str(followed))] if followed else []),
        ("Your samples", "are in it, for anyone who opens it to see" if package.has_samples else "are not in it"),
        *([("Reports", f"times and faults, from {', '.join(origins)}")] if origins else []),
        ("Try it", f"python -m http.server --bind 127.0.0.1 --directory {shlex.quote(str(out))}"),
        ("Share it", "Put the folder on any static host."),
        ("In your app", f"npm install {shlex.quote(str(out.absolute()))}"),
    ]
    print_rows(f"Shipped {manifest.name} into {out}", rows)
    stdout.print("\n" + "\n".join(f"  {printable(line)}".rstrip() for line in package.example.splitlines()))
    for warning in dict.fromkeys(filter(None, [*manifest.warnings, package.description.outdated])):
        warn(warning)
    if earlier and earlier.version == package.version and earlier.index_js != package.files["index.js"]:
        warn(f"It has changed, but its version is still {package.version}, so npm may keep the old one. Raise it.")
    if not manifest.image and any(len(port.shape or ()) == 4 for port in manifest.inputs):
        warn("If it takes photos, say how they were scaled with --image-range. Until then it takes only numbers.")
