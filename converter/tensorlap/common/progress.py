"""How long work says where it stands."""

from collections.abc import Callable

Announce = Callable[[str], None]  # called with a few words as each step starts
