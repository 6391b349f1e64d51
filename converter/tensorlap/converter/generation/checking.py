"""Hold the entries to Python's logits along a fixed continuation, and keep those for a browser to be checked by.

No token is ever chosen here, so a near tie cannot raise a false alarm.
"""

from collections.abc import Mapping

import numpy as np

from tensorlap.bundle.tfjs_model import Json
from tensorlap.common.errors import TENSORS_ALONE, ConversionError, summary_of
from tensorlap.converter.arrays import Array
from tensorlap.converter.differences import TOLERANCE, largest, relative_error
from tensorlap.converter.generation.entries import Entries
from tensorlap.converter.graph.execution import run_graph
from tensorlap.converter.graph.nodes import Graph
from tensorlap.converter.sources.model import MODEL_REFUSALS
from tensorlap.converter.sources.writing import LOGITS, Passage
from tensorlap.converter.targets.tensorlap.entries import Entry
from tensorlap.converter.verify.cases import stored_input

CACHED_STEPS = 3
# Of each step's logits a browser is held to the best few, and to others that are evenly spaced.
KEPT_BEST, KEPT_OTHERS = 8, 120


def check_entries(entries: Entries, passages: Mapping[str, Passage], expected: Mapping[str, Array]) -> None:
    for title, passage in passages.items():
        try:
            found = {
                "in one pass": run_graph(entries.teacher, entries.teacher_feed(passage))[LOGITS],
                "with its cache": _with_cache(entries, passage),
            }
        except MODEL_REFUSALS as error:
            raise ConversionError(
                f"The converted graph fails on {title}: {summary_of(error)}. {TENSORS_ALONE}", 1
            ) from error
        for how, logits in found.items():
            error_share = relative_error(logits, expected[title][: len(logits)], largest(expected[title]) or 1)
            if error_share > TOLERANCE:
                raise ConversionError(
                    f"For {title}, the converted graph's logits {how} differ from the model's own by "
                    f"{error_share:.2g} of the largest; {TOLERANCE:g} is allowed. Nothing was written. {TENSORS_ALONE}",
                    1,
                )


def _with_cache(entries: Entries, passage: Passage) -> Array:
    cached, tokens = entries.cached, [*passage.prompt, *passage.written]
    kept: dict[str, Array] = {}
    told: dict[str, Array] = {}
    if passage.source is not None:
        length = {"source_length": cached["prefill"].graph.inputs["source_length"]}
        encoding = Entry(Graph(entries.main.inputs, length), cached["encode"].caches)
        told = encoding.run(dict.fromkeys(entries.main.inputs, passage.source), kept)
    last = len(passage.prompt) - 1
    # A token too many, as when the loader fills up a block. The next step must write over it.
    cached["prefill"].run({"tokens": np.array([[*tokens[:last], 0]]), "position": np.array(0), **told}, kept)
    vocabulary = (entries.main.outputs[LOGITS].type.shape or ())[-1] or 0
    told |= {"marks": np.zeros(vocabulary, int), "penalty": np.array(1.0), "first_timestamp": np.array(vocabulary)}
    steps = range(last, last + min(CACHED_STEPS, len(passage.written)))
    feeds = ({"tokens": np.array([[tokens[place]]]), "position": np.array(place), **told} for place in steps)
    return np.array([cached["score"].run(feed, kept)["scores"] for feed in feeds])


def stored_case(title: str, passage: Passage, logits: Array, scale: float) -> Json:
    """web/src/measure/realm/following.ts reads it. `scale` is what errors are a share of."""
    steps = []
    for row in logits:
        places = np.union1d(np.argsort(row)[-KEPT_BEST:], np.linspace(0, len(row) - 1, KEPT_OTHERS, dtype=int))
        places = places[np.isfinite(row[places])]
        steps.append({"places": places.tolist(), "values": [float(f"{each:.7g}") for each in row[places]]})
    return {
        "title": title,
        "input": stored_input(passage.given),
        "prompt": passage.prompt,
        "tokens_read": len(passage.prompt) if passage.source is None else passage.source.size,
        "written": passage.written,
        "text": passage.text,
        "scale": scale,
        "steps": steps,
    }
