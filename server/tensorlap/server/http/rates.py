"""Limits on how often a caller may ask. A caller is a token, never an address, and each process counts for itself."""

import math
import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from tensorlap.server.http.errors import ApiError


class Rates:
    def __init__(self) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def spend(self, per_minute: int, what: str, caller: str) -> None:
        limit = RateLimitItemPerMinute(per_minute)
        if not self._limiter.hit(limit, what, caller):
            wait = max(math.ceil(self._limiter.get_window_stats(limit, what, caller).reset_time - time.time()), 1)
            message = f"That is over the limit of {per_minute:,} {what} a minute. Try again in {wait} s."
            raise ApiError(429, "too_many", message, {"Retry-After": str(wait)})
