"""What the visitors of one version of a model saw, by their kind of device and their backend."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pydantic import Field

from tensorlap.common.record import Record
from tensorlap.server.records.backends import Backend
from tensorlap.server.records.runtimes import Runtime
from tensorlap.server.records.visits import Code, Visit


class Spread(Record):
    median: float
    p95: float


class Shares(Record):
    visits: int
    fell_back: float
    failed: float


class VisitGroup(Shares):
    device: str
    runtime: Runtime | None
    backend: Backend | None = Field(description="Null for the visits in which it did not load.")
    load: Spread | None
    first: Spread | None
    steady: Spread | None


class Trouble(Record):
    code: Code
    fallback: str | None = Field(description="The backend or the worker that was left. Null if the app got the error.")
    visits: int


class VisitSummary(Shares):
    groups: list[VisitGroup] = Field(description="The largest first.")
    troubles: list[Trouble] = Field(description="The commonest first.")


def device_of(visit: Visit) -> str:
    browser = "Another browser" if visit.browser == "other" else visit.browser
    return f"{browser}, {'' if visit.os == 'other' else f'{visit.os} '}{visit.form}"


def summarise(visits: Sequence[Visit]) -> VisitSummary:
    alike: dict[tuple[str, Runtime | None, Backend | None], list[Visit]] = defaultdict(list)
    troubles: Counter[tuple[Code, str | None]] = Counter()
    for visit in visits:
        alike[device_of(visit), visit.runtime, visit.backend].append(visit)
        troubles.update({(each.code, each.source) for each in visit.fallbacks})
        troubles.update({(code, None) for code in visit.errors})
    groups = [
        VisitGroup(
            **_shares(group).model_dump(),
            device=device,
            runtime=runtime,
            backend=backend,
            load=_spread(each.load_ms for each in group),
            first=_spread(each.first_ms for each in group),
            steady=_spread(each.steady_ms for each in group),
        )
        for (device, runtime, backend), group in alike.items()
    ]
    return VisitSummary(
        **_shares(visits).model_dump(),
        groups=sorted(groups, key=lambda group: (-group.visits, group.device)),
        troubles=[Trouble(code=code, fallback=left, visits=count) for (code, left), count in troubles.most_common()],
    )


def _shares(visits: Sequence[Visit]) -> Shares:
    count = len(visits) or 1
    return Shares(
        visits=len(visits),
        fell_back=sum(bool(each.fallbacks) for each in visits) / count,
        failed=sum(bool(each.errors) for each in visits) / count,
    )


def _spread(reported: Iterable[float | None]) -> Spread | None:
    """The percentile is by nearest rank, so with under 20 times it is the longest."""
    times = sorted(ms for ms in reported if ms is not None)
    return Spread(median=statistics.median(times), p95=times[math.ceil(0.95 * len(times)) - 1]) if times else None
