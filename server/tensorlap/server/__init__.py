"""The server, the headless browsers and the `tensorlap` command.

The names in `__all__` are the public API. Every submodule is internal.
"""

from tensorlap.common.errors import UserError
from tensorlap.server.api import BenchResults, BenchRun, bench

__all__ = ["BenchResults", "BenchRun", "UserError", "bench"]
