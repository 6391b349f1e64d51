"""The ways to call a model that writes. docs/bundles.md lists them, and web/loader/writing/decoder.ts calls them."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import tensorflow as tf

from tensorlap.bundle.decoding import Decoding, WhisperLayout
from tensorlap.converter.arrays import Feed
from tensorlap.converter.generation import next_token
from tensorlap.converter.generation.caches import join_caches
from tensorlap.converter.generation.defaults import give_default
from tensorlap.converter.graph.formulas import emit
from tensorlap.converter.graph.nodes import Graph, TensorType, Value, constant, placeholder
from tensorlap.converter.sources.writing import LOGITS, SOUND_INPUT, TEXT_INPUT, Passage
from tensorlap.converter.targets.tensorlap.entries import Entry


@dataclass(frozen=True)
class Entries:
    main: Graph  # from a text or a sound to the first token's logits, with no cache
    cached: dict[str, Entry]
    teacher: Graph  # the logits at many positions in one pass, which only the converter needs

    def teacher_feed(self, passage: Passage) -> Feed:
        """For the logits of each token that was written."""
        tokens = [*passage.prompt, *passage.written[:-1]]
        feed = {"tokens": np.array([tokens]), "kept": np.arange(len(passage.prompt) - 1, len(tokens))}
        return feed | ({} if passage.source is None else dict.fromkeys(self.main.inputs, passage.source))


def entries_of(step: Graph, decoding: Decoding, whisper: WhisperLayout | None, longest_source: int) -> Entries:
    """It uses up `step`. No pass may run afterwards, since what one entry has as a constant another has as an input."""
    inputs, has_encoder = step.inputs, "source" in step.inputs
    tokens, position, kept = inputs["tokens"], inputs["position"], inputs["kept"]
    written = join_caches(step, "own", decoding.context)
    source_rows = whisper.frames // whisper.frames_per_timestamp if whisper else longest_source
    encoded = join_caches(step, "source", source_rows) if has_encoder else []
    give_default(position, constant(0, "first_position", position.type.dtype))
    give_default(kept, emit("last_position", lambda x: tf.shape(x, kept.type.dtype)[1:] - 1, tokens)[0])

    if has_encoder:
        give_default(tokens, constant([decoding.start_tokens], "start_tokens", tokens.type.dtype))
    given = {SOUND_INPUT: _sound_for(inputs, whisper)} if whisper else {TEXT_INPUT: inputs.get("source", tokens)}
    rows, last, logits = emit(LOGITS, partial(_views, decoding.vocabulary), step.outputs[LOGITS])

    block: dict[str, Value] = {name: inputs[name] for name in ("tokens", "position", "source_length") if name in inputs}
    caches = [*written, *(replace(each, before=each.after, after=None) for each in encoded if each.after)]
    rules, scores = _rules_on(logits, has_timestamps=whisper is not None)
    [token] = emit("token", next_token.best_token, scores)
    cached = {
        "prefill": Entry(Graph(block, {}), caches),
        "decode": Entry(Graph(block | rules, {"token": token}), caches),
        "score": Entry(Graph(block | rules, {"scores": scores}), caches),
    }
    heard = {"loudest": step.outputs["loudest"]} if whisper else {}
    if has_encoder:
        source: dict[str, Value] = {name: inputs[name] for name in ("source", "frames", "peak") if name in inputs}
        cached["encode"] = Entry(Graph(source, heard), encoded)
    if whisper:
        cached["measure"] = Entry(Graph({name: inputs[name] for name in ("source", "frames")}, heard))
    teacher = Graph({"tokens": tokens, "kept": kept, **(given if has_encoder else {})}, {LOGITS: rows})
    return Entries(Graph(given, {LOGITS: last}), cached, teacher)


def _views(vocabulary: int, logits: tf.Tensor) -> list[tf.Tensor]:
    return [tf.reshape(logits, shape) for shape in ([-1, vocabulary], [1, vocabulary], [vocabulary])]


def _rules_on(logits: Value, has_timestamps: bool) -> tuple[dict[str, Value], Value]:
    """The inputs that they add, and the scores."""
    types = {"marks": TensorType(tf.int32, logits.type.shape), "penalty": TensorType(tf.float32, ())}
    rules = {name: placeholder(name, each) for name, each in types.items()}
    [scores] = emit("scores", next_token.marked, logits, *rules.values())
    if has_timestamps:
        rules["first_timestamp"] = placeholder("first_timestamp", TensorType(tf.int32, ()))
        [scores] = emit("timestamps", next_token.with_timestamps_first, scores, rules["first_timestamp"])
    return rules, scores


def _sound_for(inputs: dict[str, Value], layout: WhisperLayout) -> Value:
    """`main` takes a sound that fits one window. It is filled up with silence, and mirrored at its ends."""

    def window(sound: tf.Tensor) -> tf.Tensor:
        filled = tf.pad(sound, [[0, 0], [0, layout.frames * layout.hop - tf.shape(sound)[1]]])
        mirrored = tf.pad(filled, [[0, 0], [layout.frame_length // 2] * 2], "REFLECT")
        return mirrored[:, : (layout.frames - 1) * layout.hop + layout.frame_length]

    sound = placeholder(SOUND_INPUT, TensorType(tf.float32, (1, None)))
    give_default(inputs["source"], emit("window", window, sound)[0])
    give_default(inputs["frames"], constant(layout.frames, "all_frames", inputs["frames"].type.dtype))
    give_default(inputs["peak"], constant(-math.inf, "no_peak", tf.float32))
    return sound
