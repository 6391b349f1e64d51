"""How far a quantised model's outputs are from the original's, and what that does to its task's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from tensorlap.bundle import tasks
from tensorlap.bundle.names import Activation
from tensorlap.converter.arrays import Array
from tensorlap.converter.differences import relative_error
from tensorlap.converter.tasks.boxes import Candidates, candidates, overlap
from tensorlap.converter.tasks.scores import activated

Outputs = Mapping[str, Array]
Pairs = Sequence[tuple[Array, Array]]  # for each sample, what was found and what the original gives

WORST = 1e9  # stands for infinity, which JSON lacks
CLEAR_LEAD = 0.2  # in probability; any rounding can turn over a closer race
DIVERGENCE_AT_RUIN = 6  # nats; about that of a language model from one that knows nothing
SURE_BOX, LIKELY_BOX, SAME_BOX = 0.5, 0.25, 0.5  # two scores, and an overlap


@dataclass(frozen=True)
class Loss:
    error: float  # the largest change, as a share of its output's largest value
    rms: float  # the length of all the changes, over that of the output
    # What the answers lose, on the scale of `rms`. The squares of separate causes add up.
    damage: float
    top1_agreement: float | None = None
    cosine: float | None = None
    boxes_matched: float | None = None
    divergence: float | None = None


RUINED = Loss(WORST, WORST, WORST)


def loss_of(
    found: Sequence[Outputs], expected: Sequence[Outputs], scales: Mapping[str, float], task: tasks.Task | None
) -> Loss:
    pairs = {
        name: [(ours[name], theirs[name]) for ours, theirs in zip(found, expected, strict=True)] for name in scales
    }
    error = max(_error(*pair, scale) for name, scale in scales.items() for pair in pairs[name])
    rms = max(_rms(pairs[name]) for name in (tasks.outputs_of(task) if task else pairs))
    plain = Loss(error, rms, rms)
    if isinstance(task, tasks.ObjectDetection):
        return _of_boxes(plain, *([candidates(task, each) for each in side] for side in (found, expected)))
    if any(ours.shape != theirs.shape for each in pairs.values() for ours, theirs in each) or error == WORST:
        return plain
    if isinstance(task, tasks.FeatureExtraction):
        return _of_embeddings(plain, pairs[task.output])
    if task and tasks.decoding_in(task):
        return _of_next_tokens(plain, pairs[tasks.outputs_of(task)[0]])
    if rows := _class_rows(task, pairs):
        # Without a task, it is only a guess that they are classes.
        return _of_classes(plain, rows, task) if task else replace(plain, top1_agreement=_agreement(rows))
    return plain


def _error(found: Array, expected: Array, scale: float) -> float:
    """For integers and text, the share that differ. Mirrored in web/src/measure/realm/compare.ts."""
    if found.shape != expected.shape:
        return 1.0
    if expected.dtype.kind in "biuO":
        return float(np.mean(found != expected)) if expected.size else 0.0
    return min(relative_error(found, expected, scale), WORST)


def _rms(pairs: Pairs) -> float:
    if any(found.shape != expected.shape for found, expected in pairs):
        return 1.0
    found, expected = (np.concatenate([pair[side].ravel() for pair in pairs]) for side in (0, 1))
    if expected.dtype.kind in "biuO":
        return float(np.sqrt(_error(found, expected, 1)))
    finite = np.isfinite(expected)
    wanted = expected[finite].astype(np.float64)
    return float(
        np.nan_to_num(np.linalg.norm(found[finite] - wanted) / (np.linalg.norm(wanted) or 1), nan=WORST).clip(0, WORST)
    )


def _of_embeddings(plain: Loss, pairs: Pairs) -> Loss:
    ours, theirs = ([row.ravel().astype(np.float64) for pair in pairs for row in pair[side]] for side in (0, 1))
    lengths = [np.linalg.norm(a) * np.linalg.norm(b) for a, b in zip(ours, theirs, strict=True)]
    cosines = [a @ b / length for a, b, length in zip(ours, theirs, lengths, strict=True) if length > 0]
    cosine = min(float(min(cosines, default=1)), 1)
    return replace(plain, damage=max(plain.rms, float(np.sqrt(2 * (1 - cosine)))), cosine=cosine)


def _of_next_tokens(plain: Loss, pairs: Pairs) -> Loss:
    """Each side has a row of logits for each position."""
    logs = ([special.log_softmax(side, -1) for side in pair] for pair in pairs)
    divergences = [(np.exp(expected) * (expected - found)).sum(-1, np.float64) for found, expected in logs]
    divergence = max(float(np.concatenate(divergences).mean()), 0)
    damage = float(np.sqrt(divergence / DIVERGENCE_AT_RUIN))
    return replace(plain, damage=damage, top1_agreement=_agreement(pairs), divergence=divergence)


def _class_rows(task: tasks.Task | None, pairs: Mapping[str, Pairs]) -> Pairs:
    """Each as [rows, classes]. A row is an item, a token or a pixel."""
    if task is None:
        firsts = {name: each[0][1] for name, each in pairs.items()}
        names = [name for name, y in firsts.items() if y.dtype.kind == "f" and y.ndim == 2 and y.shape[1] > 1][:1]
    elif isinstance(
        task, tasks.TokenClassification | tasks.QuestionAnswering | tasks.FillMask | tasks.ImageSegmentation
    ):
        names = tasks.outputs_of(task)
    else:
        names = [name for name in [tasks.classes_output(task)] if name]
    axis = 1 if isinstance(task, tasks.ImageSegmentation) and task.channels_first else -1

    def as_rows(y: Array) -> Array:
        return np.moveaxis(y, axis, -1).reshape(-1, y.shape[axis])

    rows = [(as_rows(found), as_rows(y)) for name in names for found, y in pairs[name] if y.size and y.ndim > 1]
    is_one_score = isinstance(task, tasks.ImageSegmentation) and task.threshold is not None
    return [] if is_one_score else [pair for pair in rows if pair[1].shape[1] > 1]


def _agreement(rows: Pairs) -> float:
    return float(np.concatenate([found.argmax(1) == expected.argmax(1) for found, expected in rows]).mean())


def _of_classes(plain: Loss, rows: Pairs, task: tasks.Task) -> Loss:
    activation: Activation = getattr(task, "activation", None) or "softmax"
    upsets = []
    for found, expected in rows:
        shares = activated(expected, activation)
        upsets.append(shares.max(1) - shares[np.arange(len(shares)), found.argmax(1)] > CLEAR_LEAD)
    # A softmax ignores what all of a row's logits have in common.
    centred = [(found - found.mean(1, keepdims=True), y - y.mean(1, keepdims=True)) for found, y in rows]
    damage = max(_rms(centred if activation == "softmax" else rows), float(np.sqrt(np.concatenate(upsets).mean())))
    return replace(plain, damage=damage, top1_agreement=_agreement(rows))


def _of_boxes(plain: Loss, found: Sequence[Candidates], expected: Sequence[Candidates]) -> Loss:
    """A box that either model is sure of must be likely to the other. With no such box, the raw outputs count."""
    matches = [
        bool((overlap(box, others[(other_scores > LIKELY_BOX) & (other_classes == kind)]) > SAME_BOX).any())
        for pair in zip(found, expected, strict=True)
        for (boxes, scores, classes), (others, other_scores, other_classes) in (pair, pair[::-1])
        for box, kind in zip(boxes[scores > SURE_BOX], classes[scores > SURE_BOX], strict=True)
    ]
    if not matches:
        return plain
    share = float(np.mean(matches))
    best = [(np.sort(ours[1]), np.sort(theirs[1])) for ours, theirs in zip(found, expected, strict=True)]
    moved = _rms([pair for pair in best if len(pair[0]) == len(pair[1])] or [(np.ones(1), np.ones(1))])
    return replace(plain, damage=max(moved, float(np.sqrt(1 - share))), boxes_matched=share)
