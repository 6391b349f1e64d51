"""The answers that are read off a text's tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlap.bundle.tasks import FillMask
from tensorlap.converter.arrays import Array
from tensorlap.converter.sources.shared.tokenizer_json import Encoder
from tensorlap.converter.tasks.scores import activated, best_first, label_of

HYPOTHESIS = "This example is {}."
WINDOW_OVERLAP = 128  # tokens
SUGGESTIONS = 5
OUTSIDE = "O"


def label_scores(logits: Array, entailment: int, labels: Sequence[str], is_multi_label: bool) -> dict[str, Any]:
    """`logits` has a row for each label."""
    if is_multi_label or len(labels) == 1:
        contradiction = -1 if entailment == 0 else 0
        scores = activated(logits[:, [contradiction, entailment]], "softmax")[:, 1]
    else:
        scores = activated(logits[:, entailment], "softmax")
    order = best_first(scores)
    return {"labels": [labels[at] for at in order], "scores": scores[order].tolist()}


def entities(
    text: str, encoding: Any, scores: Array, labels: Sequence[str] | None, encoder: Encoder
) -> list[dict[str, Any]]:
    """Neighbours with one tag are joined, as by the strategy `simple` of transformers."""
    groups: list[tuple[str, list[int]]] = []  # each with its first token's label
    last_tag = None
    for place in (place for place, is_special in enumerate(encoding.special_tokens_mask) if not is_special):
        label = label_of(int(scores[place].argmax()), labels)
        tag = label[2:] if label.startswith(("B-", "I-")) else label
        if tag != last_tag or label.startswith("B-"):
            groups.append((label, []))
        groups[-1][1].append(place)
        last_tag = tag

    def token_at(place: int) -> str:
        is_unknown = encoding.ids[place] == encoder.unknown_id
        return (
            text[slice(*encoding.offsets[place])] if is_unknown else str(encoder.own.id_to_token(encoding.ids[place]))
        )

    return [
        {
            "entity_group": group,
            "score": float(scores[places].max(-1).mean()),
            "word": encoder.text_of(list(map(token_at, places))),
            "start": encoding.offsets[places[0]][0],
            "end": encoding.offsets[places[-1]][1],
        }
        for label, places in groups
        if (group := label.split("-", 1)[-1]) != OUTSIDE
    ]


def best_span(context: str, windows: Sequence[Any], logits: Sequence[tuple[Array, Array]]) -> dict[str, Any]:
    """`logits` are each window's, for the start and for the end."""
    best: dict[str, Any] = {"answer": "", "start": 0, "end": 0, "score": 0.0}
    for window, pair in zip(windows, logits, strict=True):
        places = [place for place, sequence in enumerate(window.sequence_ids) if sequence == 1]
        # The first token stands for no answer, and so takes its share.
        starts, ends = (activated(row[[window.attention_mask.index(1), *places]], "softmax")[1:] for row in pair)
        products = np.triu(np.outer(starts, ends))
        if places and products.max() > best["score"]:
            first, last = np.unravel_index(products.argmax(), products.shape)
            start, end = window.offsets[places[first]][0], window.offsets[places[last]][1]
            best = {"answer": context[start:end], "start": start, "end": end, "score": float(products.max())}
    return best


def suggestions(task: FillMask, encoding: Any, logits: Array, encoder: Encoder) -> list[Any]:
    """For a text with several masks, a list for each."""
    lists = [
        [
            {"token": token, "token_str": encoder.own.decode([token], False), "score": float(scores[token])}
            for token in best_first(scores)[:SUGGESTIONS]
        ]
        for scores in activated(logits[np.equal(encoding.ids, task.mask_id)], "softmax")
    ]
    return lists[0] if len(lists) == 1 else lists
