"""npm run support -- [layers] [applications] [ops] [onnx] [--only NAME,NAME]

Rewrites the walked sections of docs/support.md, unless --only is given. Exits 1 if anything is silently wrong.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import keras
from playwright.sync_api import sync_playwright

from scripts.walk import applications, layers, ops
from scripts.walk.comparison import BACKENDS, Outcome, compare
from scripts.walk.onnx_nodes import node_table, walk_nodes
from scripts.walk.stock import Stock, chromium

PAGE = Path(__file__).parents[2] / "docs" / "support.md"
SECTIONS = {"layers": layers.examples, "applications": applications.examples, "ops": ops.examples}


def walk(stock: Stock, section: str, only: list[str]) -> dict[str, Outcome | str]:
    outcomes: dict[str, Outcome | str] = {}
    for name, build in SECTIONS[section]().items():
        if only and name not in only:
            continue
        keras.utils.set_random_seed(0)
        try:
            outcomes[name] = build if isinstance(build, str) else compare(stock, build())
        except Exception as error:
            outcomes[name] = Outcome("wrong", f"The walk itself failed: {type(error).__name__}: {str(error)[:300]}")
        print(f"{name:36}{outcomes[name]}", flush=True)
        for backend in BACKENDS if section == "applications" else ():
            stock.forget(backend)  # a backend keeps its memory
    return outcomes


def markdown(outcomes: dict[str, Outcome | str]) -> str:
    counts = Counter(outcome.verdict for outcome in outcomes.values() if isinstance(outcome, Outcome))
    rows: dict[str, list[str]] = defaultdict(list)
    for name, outcome in outcomes.items():
        text = f"Not tried. {outcome}" if isinstance(outcome, str) else f"{outcome.verdict.title()}. {outcome.detail}"
        rows[text.strip()].append(f"`{name}`")
    matching = rows.pop("Matches.", [])
    summary = f"{counts['matches']} of {counts.total()} match on both runtimes, with Keras {keras.__version__}: "
    table = [f"| {', '.join(names)} | {text} |" for text, names in sorted(rows.items(), reverse=True)]
    return "\n".join(
        [f"{summary}{', '.join(matching)}.", *(["", "| Others | Why |", "|---|---|", *table] if table else [])]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=[*SECTIONS, "onnx", []])
    parser.add_argument("--only", type=lambda text: text.split(","), default=[])
    options = parser.parse_args()
    wrong = 0
    with sync_playwright() as playwright, chromium(playwright) as browser:
        for section in options.sections or [*SECTIONS, "onnx"]:
            if section == "onnx":
                pairs = walk_nodes(options.only)
                outcomes, title, text = [outcome for _, outcome in pairs], "ONNX", node_table(pairs)
            else:
                by_name = walk(Stock(browser), section, options.only)
                outcomes = [outcome for outcome in by_name.values() if isinstance(outcome, Outcome)]
                title, text = f"keras.{section}", markdown(by_name)
            wrong += sum(outcome.verdict == "wrong" for outcome in outcomes)
            if not options.only:
                before, heading, rest = PAGE.read_text("utf-8").partition(f"## {title}\n")
                after = "".join(rest.partition("\n## ")[1:])
                PAGE.write_text(f"{before}{heading}\n{text}\n{after}", "utf-8")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
