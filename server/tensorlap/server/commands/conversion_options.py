"""The options of `convert`, for the commands that convert a source on their way."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from tensorlap.converter.commands import options as shared
from tensorlap.converter.options import SampleOptions, WriteOptions

Command = Callable[..., None]

# For the arguments that are spelt otherwise.
FLAGS = {"samples": "sample", "shapes": "shape", "pins": "pin", "imports": "import", "optimize": "no_optimize"}


def _for_convert(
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
    max_error: shared.MaxError = None,
    max_accuracy_loss: shared.MaxAccuracyLoss = None,
    no_optimize: shared.NoOptimize = False,
    context: shared.Context = None,
    signature: shared.Signature = None,
    inputs: shared.Inputs = None,
    outputs: shared.Outputs = None,
    shape: shared.Shape = None,
    pin: shared.Pin = None,
    state: shared.State = None,
    imports: shared.Import = None,
    trust: shared.Trust = False,
) -> dict[str, Any]:
    """The arguments of `convert` that were given, as JSON. Raises what it would raise about them."""
    from tensorlap.server.conversions.sources import sample_options

    load = shared.load_options(signature, inputs, outputs, shape, imports, trust, pin, context, state)
    picture = image_range, image_resize, image_channels
    samples = SampleOptions(
        shared.named_paths(sample),
        labels,
        *picture,
        truth,
        task,
        task_output,
        activation,
        columns=shared.named_titles(columns),
    )
    if samples != SampleOptions([]):
        from tensorlap.converter.samples.user_samples import check_paths  # NumPy, which an idle server does without

        check_paths(samples)
    WriteOptions(quantize={quantize: ()} if quantize else {}, max_error=max_error, max_accuracy_loss=max_accuracy_loss)
    given = {key: value for key, value in {**vars(load), "name": name, "quantize": quantize}.items() if value}
    limits = {"max_error": max_error, "max_accuracy_loss": max_accuracy_loss, "state": load.state}
    given |= {key: value for key, value in limits.items() if value is not None}
    return given | sample_options(samples) | ({"optimize": False} if no_optimize else {})


def taking_conversion_options(command: Command) -> Command:
    """The command gains those that it lacks, and gets them all in its parameter `conversion`."""
    own = dict(inspect.signature(command).parameters)
    del own["conversion"]
    added = {name: each for name, each in inspect.signature(_for_convert).parameters.items() if name not in own}
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in [*own.values(), *added.values()]]

    @functools.wraps(command)
    def whole(**given: Any) -> None:
        conversion = _for_convert(**{name: given.pop(name) for name in added})
        command(**given, conversion=conversion)

    whole.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    whole.__annotations__ = {each.name: each.annotation for each in parameters}
    return whole


def as_flags(conversion: dict[str, Any]) -> list[str]:
    """The command line that gives those arguments."""
    words = []
    for key, value in conversion.items():
        flag = f"--{FLAGS.get(key, key).replace('_', '-')}"
        if isinstance(value, bool):
            words.append(flag)
            continue
        pairs = value.items() if isinstance(value, dict) else value if key == "samples" else None
        texts = [f"{name}={_listed(x)}".removeprefix("=") for name, x in pairs] if pairs is not None else value
        for text in (texts or ["none"]) if isinstance(texts, list) else [texts]:
            words += [flag, str(text)]
    return words


def _listed(value: object) -> str:
    return ",".join("?" if each is None else str(each) for each in value) if isinstance(value, list) else str(value)
