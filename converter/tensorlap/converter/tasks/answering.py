"""A task from end to end, by nothing but what the bundle says of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image

from tensorlap.bundle import tasks
from tensorlap.bundle.decoding import CtcLayout
from tensorlap.converter.arrays import Array, Feed
from tensorlap.converter.pictures.placement import placement
from tensorlap.converter.pictures.preparing import prepared
from tensorlap.converter.samples.images import as_feed
from tensorlap.converter.samples.slot import Slot
from tensorlap.converter.samples.user_samples import UserSamples
from tensorlap.converter.sources.shared.tokenizer_json import Encoder
from tensorlap.converter.tasks import texts
from tensorlap.converter.tasks.boxes import detections
from tensorlap.converter.tasks.maps import depth_maps, masks
from tensorlap.converter.tasks.scores import activated, classes_of

Options = Mapping[str, Any]  # as `answer` takes them


@dataclass(frozen=True)
class Prepared:
    feeds: list[Feed]  # one for each time that the model runs
    context: Any = None  # a picture's spans, or each feed's encoding


class Answerer:
    def __init__(self, task: tasks.Task, slots: Sequence[Slot], settings: UserSamples) -> None:
        self.task, self.slots, self.settings = task, slots, settings
        own = [each.settings for each in settings.tokenizers if each.kind == "hugging_face"]
        self.encoder = Encoder(own[0]) if own else None

    def prepare(self, raw: Any, options: Options) -> Prepared:
        image = self.settings.image
        if isinstance(raw, Image.Image) and image:
            return Prepared([as_feed(prepared(raw, image), self.slots)], placement(raw.size, image))
        if isinstance(self.task, tasks.OfSound):
            return Prepared([self._typed({self.slots[0].name: raw[None]})])
        if isinstance(self.task, tasks.FeatureExtraction) and isinstance(raw, str):
            raw = self.task.prompt + raw
        if self.encoder:
            encodings = self._encodings(self.encoder, raw, options)
            rows = [{x.name: self.encoder.row_of(each, x.name) for x in self.slots} for each in encodings]
            return Prepared([self._filled(each) for each in rows], encodings)
        if isinstance(raw, str):
            tokens = {name: x for each in self.settings.tokenizers for name, x in each.encode(raw).items()}
            return Prepared([tokens or self._filled({self.slots[0].name: np.array(raw.encode(), object)})])
        if isinstance(self.task, tasks.Tabular):
            columns = self.settings.columns
            cells = {x.name: [raw[title] for title in columns.get(x.name, [x.name])] for x in self.slots}
            return Prepared([self._filled({x.name: x.cast(np.array(cells[x.name]), "") for x in self.slots})])
        return Prepared([self._typed({name: np.reshape(x["data"], x["shape"]) for name, x in raw.items()})])

    def finish(self, raw: Any, options: Options, outputs: Sequence[Mapping[str, Array]], context: Any) -> Any:
        task, labels, encoder = self.task, self.settings.labels, self.encoder
        if isinstance(task, tasks.QuestionAnswering):
            return texts.best_span(raw["context"], context, [(y[task.start][0], y[task.end][0]) for y in outputs])
        if isinstance(task, tasks.ObjectDetection):
            return detections(task, outputs[0], context, labels, options["threshold"])
        item = outputs[0][task.output][0]
        match task:
            case tasks.ZeroShotClassification() if "labels" in options:
                logits = np.array([y[task.output][0] for y in outputs])
                return texts.label_scores(logits, task.entailment, options["labels"], options["multiLabel"])
            case tasks.TokenClassification() if encoder:
                return texts.entities(raw, context[0], activated(item, task.activation), labels, encoder)
            case tasks.FillMask() if encoder:
                return texts.suggestions(task, context[0], item, encoder)
            case tasks.ImageSegmentation():
                return masks(task, item, context, labels)
            case tasks.DepthEstimation():
                return depth_maps(task, item, context)
            case tasks.SpeechRecognition(layout=CtcLayout(spellings=spellings)):
                return {"text": "".join(spellings[best] for best, _ in groupby(item.argmax(1))).strip()}
            case (
                tasks.Classification() | tasks.ZeroShotClassification() | tasks.Tabular() | tasks.AudioClassification()
            ) if task.activation:
                return classes_of(item, task.activation, labels)[: options.get("topK")]
        return np.ravel(item).tolist()

    def _encodings(self, encoder: Encoder, raw: Any, options: Options) -> list[Any]:
        if "labels" in options:
            return [encoder.encode(raw, texts.HYPOTHESIS.format(label), "only_first") for label in options["labels"]]
        if isinstance(raw, str):
            return [encoder.encode(raw)]
        if "question" in raw:
            return encoder.windows(raw["question"], raw["context"], texts.WINDOW_OVERLAP)
        return [encoder.encode(raw["text"], raw["text_pair"])]

    def _filled(self, items: Mapping[str, Array]) -> Feed:
        """Copies of each item fill a batch of fixed size."""
        feed = {}
        for slot in self.slots:
            item = items[slot.name].reshape([size or -1 for size in slot.shape[1:]])
            feed[slot.name] = np.repeat(item[None], slot.shape[0] or 1, axis=0) if slot.shape else item
        return self._typed(feed)

    def _typed(self, feed: Feed) -> Feed:
        return {slot.name: slot.cast(feed[slot.name], "A generated case") for slot in self.slots}
