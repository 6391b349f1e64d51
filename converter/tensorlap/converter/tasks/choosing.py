"""A model's task: its own, the one that the user names, or the one that its inputs, outputs and labels show."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tensorlap.bundle import tasks
from tensorlap.bundle.images import ImagePreprocessing
from tensorlap.bundle.manifest import Port, TextPreprocessing
from tensorlap.bundle.names import PICTURE_TASKS, Activation
from tensorlap.common.errors import ConversionError
from tensorlap.converter.options import SampleOptions
from tensorlap.converter.tasks.detectors import detection_task
from tensorlap.converter.tasks.outputs import Output, labelled_output, the_only

TOKEN_TASKS = ("zero-shot-classification", "token-classification", "question-answering", "fill-mask")


@dataclass(frozen=True)
class Evidence:
    """All that a task is chosen by. The inputs and outputs of state are left out."""

    inputs: Sequence[Port]
    outputs: Sequence[Output]  # those of floats
    labels: Sequence[str] | None = None
    image: ImagePreprocessing | None = None
    text: Sequence[TextPreprocessing] = ()
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    tokenizer: Mapping[str, Any] | None = None  # the settings of a Hugging Face one

    @property
    def takes_a_picture(self) -> bool:
        return self.image is not None and {port.name for port in self.inputs} <= {self.image.input, self.image.mask}

    @property
    def takes_a_text(self) -> bool:
        tokens = {port for each in self.text for port in each.ports}
        others = [port.dtype for port in self.inputs if port.name not in tokens]
        return (len({each.input for each in self.text}), others) in ((1, []), (0, ["string"]))

    @property
    def takes_a_row(self) -> bool:
        """Each input is one column, or has the titles of several."""

        def has_titles(port: Port) -> bool:
            sizes = (port.shape or [None, None])[1:]
            return None not in sizes and math.prod(filter(None, sizes)) == len(self.columns.get(port.name, [port.name]))

        return not self.text and not self.image and all(map(has_titles, self.inputs))


def choose_task(evidence: Evidence, options: SampleOptions, own: tasks.Task | None = None) -> tasks.Task | None:
    if options.task == "none":
        return None
    names = [each.name for each in evidence.outputs]
    if options.task_output is not None and options.task_output not in names:
        raise ConversionError(
            f"--task-output is {options.task_output}, but the outputs of floats are {', '.join(names) or 'none'}."
        )
    chooser = _Chooser(evidence, options)
    is_own = own and options.task in (None, own.name) and set(tasks.outputs_of(own)) <= set(names)
    task = chooser.over(own) if own and is_own else chooser.task()
    is_used = getattr(getattr(task, "layout", task), "activation", None) == options.activation
    if options.activation and not is_used and getattr(task, "threshold", None) is None:
        raise ConversionError("--activation is for a model that scores classes. Give its --labels, or leave that out.")
    if options.task_output and not task:
        raise ConversionError("--task-output says where a task's answer is. Name the task with --task.")
    return task


class _Chooser:
    def __init__(self, evidence: Evidence, options: SampleOptions) -> None:
        self._evidence, self._options, self._labels = evidence, options, evidence.labels
        self._outputs = [each for each in evidence.outputs if options.task_output in (None, each.name)]

    def over(self, own: tasks.Task) -> tasks.Task | None:
        """The model's own task, as the options change it."""
        given = {"output": self._options.task_output, "activation": self._options.activation}
        task = own.model_copy(update={key: value for key, value in given.items() if value and hasattr(own, key)})
        is_able = self._lack(task.name) is None
        if not is_able and self._options.task:
            self._refuse(self._lack(task.name))
        if isinstance(task, tasks.Classification | tasks.ZeroShotClassification | tasks.TokenClassification):
            self._with_labels(next(each for each in self._evidence.outputs if each.name == task.output))
            if not is_able and not isinstance(task, tasks.TokenClassification):
                return tasks.Classification(name="classification", output=task.output, activation=task.activation)
        return task if is_able else None

    def task(self) -> tasks.Task | None:
        name = self._options.task
        if name is None:
            return self._evident()
        if lack := self._lack(name):
            self._refuse(lack)
        match name:
            case "image-classification" | "text-classification":
                output = self._scores()
                return tasks.Classification(name=name, output=output.name, activation=self._activation(output))
            case "tabular":
                return self._tabular()
            case "feature-extraction":
                output = self._only("one vector for each item", lambda each: _long_axes(each) <= 1)
                return tasks.FeatureExtraction(output=output.name)
            case "object-detection":
                return detection_task(self._outputs, self._evidence.outputs, self._labels, self._options.activation)
            case "image-segmentation":
                return self._segmentation()
            case "depth-estimation":
                self._refuse_cropping()
                output = self._only("one value for each pixel", lambda each: _long_axes(each) == 2)
                return tasks.DepthEstimation(output=output.name, filter="bilinear", extent="input")
        return self._on_tokens(name)

    def _evident(self) -> tasks.Task | None:
        evidence = self._evidence
        is_table = evidence.takes_a_row and bool(evidence.columns or evidence.inputs[1:])
        if self._labels:
            output = labelled_output(self._outputs, self._labels)
        elif len(self._outputs) == 1 and is_table:
            return self._tabular() if self._outputs[0].is_one_row else None
        else:
            is_of_classes = len(self._outputs) == 1 and (self._options.activation or self._outputs[0].adds_up_to_one)
            output = self._outputs[0] if is_of_classes and self._outputs[0].is_one_row else None
        if output is None:
            return None
        activation = self._activation(output)
        if output.is_one_row and evidence.takes_a_picture:
            return tasks.Classification(name="image-classification", output=output.name, activation=activation)
        if output.is_one_row and evidence.takes_a_text:
            return tasks.Classification(name="text-classification", output=output.name, activation=activation)
        if output.is_one_row and is_table:
            return tasks.Tabular(output=output.name, activation=activation)
        return tasks.Classification(name="classification", output=output.name, activation=activation)

    def _lack(self, name: str) -> str | None:
        """What the task needs of the inputs, if they are otherwise."""
        evidence = self._evidence
        if name in PICTURE_TASKS and not evidence.takes_a_picture:
            return "a picture as the model's only input. Fix any other with convert's --pin"
        if name in (*TOKEN_TASKS, "text-classification") and not evidence.takes_a_text:
            return "a text as the model's only input. If it takes input_ids, put its tokenizer.json beside it"
        if name in TOKEN_TASKS and not evidence.tokenizer:
            return "a tokenizer.json, which tells where each token is in the text"
        if name == "tabular" and not evidence.takes_a_row:
            return "the titles of the columns. Give a table with a header, with --sample"
        return None

    def _tabular(self) -> tasks.Tabular:
        if not self._labels and not self._options.activation:
            output = self._only("a row of values for each item", lambda each: each.is_one_row)
            return tasks.Tabular(output=output.name, activation="none" if output.adds_up_to_one else None)
        output = self._scores()
        return tasks.Tabular(output=output.name, activation=self._activation(output))

    def _segmentation(self) -> tasks.ImageSegmentation:
        self._refuse_cropping()
        output = self._only("scores for each pixel", lambda each: len(each.shape or ()) == 4)
        _, first, _, last = (size or 0 for size in output.shape or ())
        image, count = self._evidence.image, len(self._labels or ())
        is_first = first == count if (first == count) != (last == count) else bool(image and image.channels_first)
        classes = first if is_first else last
        self._with_labels(Output(output.name, [1, classes]))
        threshold = None if classes > 1 else 0.5 if self._activation(output) == "none" else 0.0
        return tasks.ImageSegmentation(output=output.name, channels_first=is_first, threshold=threshold, extent="input")

    def _on_tokens(self, name: str) -> tasks.Task:
        if name == "question-answering":
            rows = [each.name for each in self._evidence.outputs if len(each.shape or ()) == 2]
            if len(rows) != 2:
                self._refuse("two outputs with a score for each token, as the answer's start and as its end")
            start, end = sorted(rows, key=lambda row: "end" in row.lower())
            return tasks.QuestionAnswering(start=start, end=end)
        if name == "zero-shot-classification":
            output = self._scores()
            named = [at for at, label in enumerate(self._labels or ()) if label.lower().startswith("entail")]
            if not named or output.holds_shares:
                self._refuse("logits, and --labels of which one is entailment")
            activation = self._activation(output)
            return tasks.ZeroShotClassification(output=output.name, activation=activation, entailment=named[0])
        output = self._only("scores for each token", lambda each: len(each.shape or ()) == 3)
        if name == "token-classification":
            return tasks.TokenClassification(output=self._with_labels(output).name, activation=self._activation(output))
        tokenizer = self._evidence.tokenizer or {}
        if tokenizer.get("mask_id") is None or output.holds_shares:
            self._refuse("logits, and a tokenizer_config.json that names the mask_token")
        return tasks.FillMask(output=output.name, mask_token=tokenizer["mask_token"], mask_id=tokenizer["mask_id"])

    def _scores(self) -> Output:
        rows = [each for each in self._outputs if each.is_one_row]
        fitting = labelled_output(rows, self._labels) if self._labels else None
        return fitting or self._with_labels(self._only("a row of scores for each item", lambda each: each.is_one_row))

    def _with_labels(self, output: Output) -> Output:
        if self._labels and not output.fits(self._labels):
            raise ConversionError(
                f"There are {len(self._labels):,} labels, and the model gives {output.width} scores. "
                "Give one name for each class, in order, with no header."
            )
        return output

    def _activation(self, output: Output) -> Activation:
        if self._options.activation not in (None, "none") and output.is_activated:
            raise ConversionError(f"The output {output.name} ends in an activation already. Leave out --activation.")
        return self._options.activation or output.activation

    def _only(self, what: str, fits: Callable[[Output], bool]) -> Output:
        if not (fitting := list(filter(fits, self._outputs))):
            self._refuse(f"an output with {what}. The model gives {', '.join(map(str, self._outputs)) or 'no floats'}")
        return the_only(fitting, f"--task {self._options.task} could use")

    def _refuse_cropping(self) -> None:
        if self._evidence.image and self._evidence.image.resize == "crop":
            self._refuse("all of the picture, and --image-resize crop leaves some out. Use stretch or pad")

    def _refuse(self, need: str | None) -> NoReturn:
        raise ConversionError(f"--task {self._options.task} needs {need}.")


def _long_axes(output: Output) -> int:
    """How many of an item's axes are longer than 1."""
    return sum(size != 1 for size in (output.shape or [])[1:])
