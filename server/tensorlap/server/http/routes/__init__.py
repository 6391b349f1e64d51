"""The API. docs/server.md says which routes are public; those under /api/page/ may change with the page."""

from tensorlap.server.http.routes import conversions, models, page, runs, service, tunings, visits
from tensorlap.server.http.routing import api

__all__ = ["api", "conversions", "models", "page", "runs", "service", "tunings", "visits"]
