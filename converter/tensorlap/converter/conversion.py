"""One conversion: check what can be checked cheaply, and only then pay for importing TensorFlow."""

import os
from pathlib import Path

from tensorlap.bundle.destination import check_destination
from tensorlap.common.progress import Announce
from tensorlap.converter.options import ConvertOptions, require_official_package
from tensorlap.converter.report import Report
from tensorlap.converter.sources.detect import detect
from tensorlap.converter.sources.model_file import ModelFile
from tensorlap.converter.sources.pytorch.importer import is_module
from tensorlap.converter.sources.table import prepare
from tensorlap.converter.startup import tensorflow_started


def run_conversion(model_or_path: object, options: ConvertOptions, verbose: bool, announce: Announce) -> Report:
    from tensorlap.converter.samples.user_samples import check_paths

    source = detect(Path(model_or_path)) if isinstance(model_or_path, str | os.PathLike) else model_or_path
    check_destination(
        options.out, options.write.beside_other_files, source.path if isinstance(source, ModelFile) else None
    )
    check_paths(options.samples)
    if isinstance(source, ModelFile) and source.format == "tfjs":
        from tensorlap.converter.targets.tfjs.adoption import adopt

        return adopt(source, options)
    if options.write.engine == "tensorflowjs":
        require_official_package()

    if is_module(source):
        from tensorlap.converter.torch_host import convert_module

        return convert_module(source, options, verbose, announce)
    prepare(source)

    announce("Starting TensorFlow")
    with tensorflow_started(verbose):
        from tensorlap.converter.pipeline import run_pipeline

        return run_pipeline(source, options, announce)
