"""How often does a comparison fail when nothing has changed?

    python benchmarks/false_alarms.py BUNDLE [--repeats 20] [--backends wasm,cpu]

Each repeat times the bundle against itself in turns. Successive repeats are also compared as two saved files.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from tensorlap.server.analysis.comparison import DEFAULT_THRESHOLD, compare
from tensorlap.server.analysis.results import Result
from tensorlap.server.exports.results_file import read_results_file

Sides = tuple[list[Result], list[Result]]


def against_itself(bundle: str, backends: str, folder: Path) -> Sides:
    saved = folder / "runs.json"
    saved.unlink(missing_ok=True)
    options = ["--baseline", bundle, "--backends", backends, "--data", str(folder), "--json", str(saved)]
    done = subprocess.run([sys.executable, "-m", "tensorlap.server", "bench", bundle, *options], capture_output=True)
    if not saved.exists():
        sys.exit(done.stderr.decode())
    runs = read_results_file(saved).results
    return runs[: len(runs) // 2], runs[len(runs) // 2 :]


def alarms(comparisons: list[Sides], threshold: float) -> str:
    count = sum(compare(list(zip(*sides, strict=True)), threshold).fails for sides in comparisons)
    return f"{count} of {len(comparisons)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--backends", default="wasm,cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        in_turns = [against_itself(options.bundle, options.backends, Path(folder)) for _ in range(options.repeats)]
    apart = [(earlier[1], later[0]) for earlier, later in itertools.pairwise(in_turns)]
    print(in_turns[0][0][0].device_name)
    print(f"{'False alarms':16}{'threshold 10%':16}no threshold")
    for title, comparisons in (("in turns", in_turns), ("saved files", apart)):
        print(f"{title:16}{alarms(comparisons, DEFAULT_THRESHOLD):16}{alarms(comparisons, 0)}")


if __name__ == "__main__":
    main()
