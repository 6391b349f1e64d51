"""A model that writes token by token, as both PyTorch's process and TensorFlow's know it.

Its graph is one step with its caches left open. For each layer's keys and values it has an input, which stands for the
whole cache with this step's rows in it, and an output with those rows. generation/caches.py joins the two.

    inputs     tokens [1, ?], position [], kept [?]        outputs    logits [1, kept, vocabulary]
               own_keys_0, own_values_0…                              new_own_keys_0…
    encoder    source, source_length, source_keys_0…                  new_source_keys_0…
    Whisper    frames [], peak []                                     loudest []
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from tensorlap.converter.arrays import Array

Side = Literal["own", "source"]  # whose keys and values a cache holds: the decoder's, or the encoder's
Prompt = str | list[dict[str, str]] | Array  # a text, a chat's messages or a sound

LOGITS, TEXT_INPUT, SOUND_INPUT = "logits", "input_ids", "audio"
NEW = "new_"


def cache_name(side: Side, role: str, layer: int) -> str:
    return f"{side}_{role}_{layer}"


@dataclass(frozen=True)
class Passage:
    """What a model read, and what it then wrote."""

    given: Prompt
    source: Array | None  # for its encoder: tokens or a sound, with a batch's axis
    prompt: list[int]  # for its decoder
    written: list[int]
    text: str  # of those


@dataclass(frozen=True)
class Writer:
    """The original model."""

    # Takes how many tokens to write, and whether to sample them. A text is cut to fit, and a chat is left out.
    write: Callable[[Sequence[Prompt], int, bool], list[Passage]]
    logits: Callable[[Passage], Array]  # for each token that was written, by a pass that has no cache
