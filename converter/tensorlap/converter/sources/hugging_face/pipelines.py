"""What the user's own Python code makes of a raw input: transformers' pipeline, or sentence-transformers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from tensorlap.bundle.names import TaskName
from tensorlap.common.errors import summary_of
from tensorlap.converter.arrays import Array, Witness
from tensorlap.converter.sources.hugging_face.heads import PICTURE_VECTOR, SENTENCE_VECTOR

# The options of `answer`, by their names in a pipeline.
OPTIONS = {"topK": "top_k", "labels": "candidate_labels", "multiLabel": "multi_label", "threshold": "threshold"}
FIELDS = {
    "label", "score", "labels", "scores", "box", "xmin", "ymin", "xmax", "ymax", "entity_group", "word", "start", "end",
    "token", "token_str", "mask", "depth", "predicted_depth",
}  # fmt: skip


@dataclass(frozen=True)
class Pipeline:
    task: TaskName
    model: Any
    tokenizer: Any
    processor: Any
    sentence_model: Any

    def __call__(self, raw: Any, options: Mapping[str, Any]) -> Witness:
        try:
            with torch.no_grad():
                inputs, answer = self._run(raw, options)
        except Exception as error:
            raise ValueError(summary_of(error)) from error
        feeds = [{name: x.numpy() for name, x in each.items() if isinstance(x, torch.Tensor)} for each in inputs]
        return Witness(feeds, _plain(answer))

    def _run(self, raw: Any, options: Mapping[str, Any]) -> tuple[list[Any], Any]:
        """The answer is None where Python has no pipeline for the task."""
        if self.task == "question-answering":
            return [self._tokens(raw["question"], raw["context"], truncation="only_second")], None
        if self.task == "feature-extraction":
            return self._vector(raw)
        is_zero_shot = "labels" in options
        if self.sentence_model and not is_zero_shot:
            return self._cross_encoded(raw)
        name = "text-classification" if self.task == "zero-shot-classification" and not is_zero_shot else self.task
        settings = {OPTIONS[key]: value for key, value in options.items()}
        cut = {"truncation": True} if name == "text-classification" else {}
        if name == "token-classification":
            settings["aggregation_strategy"] = "simple"
        parts = {"tokenizer": self.tokenizer, "image_processor": self.processor}
        pipeline = transformers.pipeline(name, self.model, device="cpu", **parts)
        inputs = pipeline.preprocess(raw, **pipeline._sanitize_parameters(**settings, **cut)[0])
        return [inputs] if isinstance(inputs, Mapping) else list(inputs), pipeline(raw, **settings, **cut)

    def _tokens(self, *texts: str, truncation: str | bool = True) -> Any:
        return self.tokenizer(*texts, truncation=truncation, return_tensors="pt")

    def _vector(self, raw: Any) -> tuple[list[Any], Any]:
        if isinstance(raw, Image.Image):
            inputs = self.processor(images=raw, return_tensors="pt")
            return [inputs], self.model(**inputs)[PICTURE_VECTOR][0].tolist()
        if (model := self.sentence_model) is None:
            inputs = self._tokens(raw)
            return [inputs], self.model(**inputs)[SENTENCE_VECTOR][0].tolist()
        inputs = model.preprocess([raw], prompt=model.prompts.get(model.default_prompt_name))
        return [inputs], model.encode(raw).tolist()

    def _cross_encoded(self, raw: Any) -> tuple[list[Any], Any]:
        if isinstance(raw, str):  # it takes only pairs
            return [self._tokens(raw)], None
        pair = raw["text"], raw["text_pair"]
        scores = np.ravel(self.sentence_model.predict([pair])).tolist()
        named = [{"label": self.model.config.id2label[number], "score": score} for number, score in enumerate(scores)]
        return [self.sentence_model.preprocess([pair])], sorted(named, key=lambda each: -each["score"])


def _plain(answer: Any) -> Any:
    """With only the fields that a browser's answer has, and none of PyTorch's types."""
    if isinstance(answer, Mapping):
        return {key: _plain(value) for key, value in answer.items() if key in FIELDS}
    if isinstance(answer, list):
        return list(map(_plain, answer))
    if isinstance(answer, torch.Tensor | Image.Image):
        picture: Array = np.asarray(answer)
        return picture
    return answer.item() if isinstance(answer, np.generic) else answer
