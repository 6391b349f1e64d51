"""Find the rewrites for speed that change a model's answers, so that all the others can stay."""

from bisect import bisect_left
from collections.abc import Callable

from tensorlap.converter.graph.rewrite import Site
from tensorlap.converter.targets.lowering import Lowered

Relower = Callable[[Callable[[Site], bool]], Lowered]  # from the source again, with the rewrites that are permitted

MOST_FAULTS_OF_A_PASS = 3  # it is then left out altogether, since each search lowers the model about ten times


def without_faults(wrong: Lowered, relower: Relower, is_right: Callable[[Lowered], bool]) -> tuple[Lowered, list[Site]]:
    """Also returns the rewrites at fault. If none is, the graph is the unoptimised one, and still wrong."""
    faults: list[Site] = []

    def is_trusted(site: Site) -> bool:
        return site not in faults and sum(name == site[0] for name, _ in faults) < MOST_FAULTS_OF_A_PASS

    def first_fault(sites: list[Site]) -> Site:
        def is_wrong_after(last: int) -> bool:
            return not is_right(relower(set(sites[: last + 1]).__contains__))

        return sites[bisect_left(range(len(sites) - 1), True, key=is_wrong_after)]

    if not wrong.speedups:
        return wrong, faults
    if not is_right(plain := relower(lambda site: False)):
        return plain, faults
    while True:
        faults.append(first_fault(wrong.speedups))
        if is_right(lowered := relower(is_trusted)) or not lowered.speedups:
            return lowered, faults
        wrong = lowered
