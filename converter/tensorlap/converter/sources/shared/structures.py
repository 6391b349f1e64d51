"""Nested inputs and outputs, as flat and named ones."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any


def leaves(structure: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each leaf of nested dicts, lists and tuples with its path, in the user's order: `tf.nest` would sort keys."""
    if isinstance(structure, Mapping):
        children: Any = ((str(key), value) for key, value in structure.items())
    elif isinstance(structure, list | tuple):
        children = zip(getattr(structure, "_fields", range(len(structure))), structure, strict=True)
    else:
        if structure is not None:
            yield path, structure
        return
    for key, child in children:
        yield from leaves(child, (*path, key))


def refill(structure: Any, values: Iterator[Any]) -> Any:
    """The inverse of `leaves`: `structure` with each leaf replaced by the next of `values`."""
    if isinstance(structure, Mapping):
        return {key: refill(child, values) for key, child in structure.items()}
    if isinstance(structure, list | tuple):
        children = [refill(child, values) for child in structure]
        if hasattr(structure, "_fields"):
            return type(structure)(*children)
        return children if isinstance(structure, list) else tuple(children)
    return None if structure is None else next(values)


def named(structure: Any, stem: str, given: Sequence[str] = ()) -> dict[str, Any]:
    """Name each leaf by its dict keys; failing that from `given`; failing that by `stem` and its position."""
    found = list(leaves(structure))
    result: dict[str, Any] = {}
    for position, (path, leaf) in enumerate(found):
        if any(isinstance(key, str) for key in path):
            name = "_".join(map(str, path))
        elif len(given) == len(found):
            name = given[position]
        else:
            name = f"{stem}_{position}" if path else stem
        while name in result:
            name = f"{name}_{position}"
        result[name] = leaf
    return result
