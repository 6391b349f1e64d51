"""Which encoding the user asked for, for each weight."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from tensorlap.bundle.names import Encoding
from tensorlap.common.errors import ConversionError, first_few


def by_patterns(
    names: list[str], patterns: Mapping[Encoding, Sequence[str]], warnings: list[str]
) -> dict[str, Encoding]:
    chosen: dict[str, Encoding] = {}
    for encoding, pattern in ((each, text) for each, texts in patterns.items() for text in texts):
        # The official converter's names start with scopes that ours lack, so */dense/* must find dense/kernel.
        matches = [name for name in names if fnmatchcase(name, pattern) or fnmatchcase(f"/{name}", pattern)]
        if not matches:
            warnings.append(f"The pattern {pattern} matches no weight. Their names are like {first_few(names)}.")
        for name in matches:
            if chosen.setdefault(name, encoding) != encoding:
                raise ConversionError(f"{name} matches patterns of both {chosen[name]} and {encoding}. Narrow one.")
    rest = next((encoding for encoding in patterns if not patterns[encoding]), None)
    return {name: found for name in names if (found := chosen.get(name, rest))}
