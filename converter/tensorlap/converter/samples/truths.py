"""How a model's answers are held to the samples' truth: by which output, and as classes or as values."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tensorlap.common.errors import ConversionError, first_few
from tensorlap.converter.arrays import Array
from tensorlap.converter.samples.slot import show

KINDS_OF_TRUTH = "a folder for each class, `y` in an .npz, or a column that --truth names"
GIVE_LABELS = "Give the classes' names in the model's order, with --labels."


class Unfitting(ConversionError):
    """The truth is not one that this model's answers can be compared with."""


@dataclass(frozen=True)
class Rule:
    output: str
    # The highest of several scores, one score against a threshold, a class's number, or plain values.
    kind: Literal["highest", "threshold", "number", "values"]
    truths: Sequence[Array]  # flat, and as numbers
    classes: int | None = None
    axis: int = -1  # of the scores
    assumed_labels: list[str] | None = None  # the truth's names in alphabetical order, if there were no labels


def rule_for(truths: Sequence[Array], outputs: Mapping[str, Array], labels: Sequence[str] | None) -> Rule:
    """`outputs` are for the first sample."""
    are_names = truths[0].dtype.kind in "OSU"
    values = np.zeros(0) if are_names else np.unique(np.concatenate([np.unique(each) for each in truths]))
    if not np.isfinite(values).all():
        raise Unfitting("The truth holds NaN or infinity. Correct or remove those samples.")
    by_fit = sorted(outputs.items(), key=lambda item: item[1].shape[-1:] != (len(labels or ()),))
    rule = next(filter(None, (_fitting(name, y, truths, values) for name, y in by_fit)), None)
    if rule is None:
        shapes = " and ".join(f"{name} {show(y.shape)}" for name, y in outputs.items())
        raise Unfitting(
            f"The first sample's truth has the shape {show(truths[0].shape)}, and the model gives {shapes}. "
            "Give each sample a class, or values in an output's shape."
        )
    if are_names:
        return _numbered(rule, labels)
    strays = [each for each in values if not 0 <= each < (rule.classes or np.inf)] if rule.kind == "highest" else []
    if strays:
        raise Unfitting(
            f"The truth has the class {strays[-1]:g}, and the model has {rule.classes}. Number the classes from 0."
        )
    return rule


def _fitting(name: str, y: Array, truths: Sequence[Array], values: Array) -> Rule | None:
    """`values` are all those of the truths, and none if they are names."""
    if y.dtype.hasobject or not y.size:
        return None
    flat, size = [each.ravel() for each in truths], truths[0].size
    are_whole, are_flags = bool((values % 1 == 0).all()), bool(np.isin(values, (0, 1)).all())
    # A fixed batch is filled with copies of a lone sample.
    is_alike = size == y.size or (size == 1 and y.size == len(y))
    if y.dtype.kind != "f":
        return Rule(name, "number", flat) if is_alike and are_whole else None
    for axis in (-1, 1) if y.ndim > 2 else (-1,) if y.ndim == 2 else ():
        classes = y.shape[axis]
        if classes > 1 and are_whole and (size * classes == y.size or (size == 1 and y.ndim == 2)):
            return Rule(name, "highest", flat, classes, axis)
    if not is_alike:
        return None
    if are_flags and y.ndim > 1 and (classes := y.shape[-1]) > 1 and size > 1:
        rows = [each.reshape(-1, classes) for each in truths]
        if all((each.sum(1) == 1).all() for each in rows):
            return Rule(name, "highest", [each.argmax(1) for each in rows], classes)
    return Rule(name, "threshold", flat, 2) if are_flags else Rule(name, "values", flat)


def _numbered(rule: Rule, labels: Sequence[str] | None) -> Rule:
    texts = [[each.decode() if isinstance(each, bytes) else str(each) for each in truth] for truth in rule.truths]
    names = sorted({name for each in texts for name in each})
    by_label = {_plain(part): index for index, label in enumerate(labels or ()) for part in label.split(",")}
    by_label |= {_plain(label): index for index, label in enumerate(labels or ())}
    are_numbers = all(name.isdecimal() and int(name) < (rule.classes or np.inf) for name in names)
    assumed = None
    if all(_plain(name) in by_label for name in names):
        numbers = {name: by_label[_plain(name)] for name in names}
    elif are_numbers:
        # Keras and torchvision would put the folder 10 before the folder 2.
        if not labels and names != sorted(names, key=int):
            raise Unfitting(f"The classes {first_few(names)} could be in that order, or by number. {GIVE_LABELS}")
        numbers = {name: int(name) for name in names}
    elif labels:
        unknown = [name for name in names if _plain(name) not in by_label]
        raise Unfitting(f"The samples have the classes {first_few(unknown)}, which no label names. Name them alike.")
    elif len(names) == rule.classes:
        numbers, assumed = {name: index for index, name in enumerate(names)}, names
    else:
        count = f"and the model has {rule.classes}" if rule.classes else "and the model gives a number"
        raise Unfitting(f"The samples have {len(names)} classes ({first_few(names)}), {count}. {GIVE_LABELS}")
    return replace(rule, truths=[np.array([numbers[name] for name in each]) for each in texts], assumed_labels=assumed)


def _plain(name: str) -> str:
    # A folder made on macOS may hold an accent apart from its letter.
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())
