"""What a shipped package costs its page: its longest task, its worker's overhead, and its memory while it loads.

python -m benchmarks.package        It needs Linux, and the extra `pytorch`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
from playwright.sync_api import Page, Playwright, sync_playwright

from benchmarks.stage import stage
from scripts.walk.stock import chromium
from tensorlap.common.terminal import format_bytes, format_ms
from tensorlap.converter import convert

DISTILBERT = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXT = "The ferry was late, but the crew were kind and the view was worth it. " * 8
# The width and the number of square layers.
DENSE = {"small": (16, 1), "four matrices": (3000, 4), "one matrix": (6000, 1)}


def ship_all(folder: Path) -> None:
    sources: dict[str, str | Path] = {"DistilBERT": DISTILBERT}
    for name, (width, count) in DENSE.items():
        model = keras.Sequential([keras.Input((width,)), *(keras.layers.Dense(width, "tanh") for _ in range(count))])
        sources[name] = convert(model, folder / f"{name} bundle").path
    for name, source in sources.items():
        command: list[str | Path] = [Path(sys.executable).with_name("tensorlap"), "ship", source, folder / name]
        subprocess.run(command, check=True, capture_output=True)


def call(page: Page, function: str, **request: object) -> Any:
    return page.evaluate(f"async (request) => (await import('/own/package.js')).{function}(request)", request)


def resident_bytes(process: int, field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def peak_bytes(playwright: Playwright, address: str, name: str, threads: int) -> int:
    """Of the page's process, over what it held with a small model loaded."""
    with chromium(playwright) as browser, browser.new_page() as page:
        page.goto(address)
        call(page, "loadAndRun", name="small", threads=threads, input=DENSE["small"][0])
        page.wait_for_timeout(1000)  # for the browser's spare processes to end
        processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        before = {each["id"]: resident_bytes(each["id"], "VmRSS") for each in processes if each["type"] == "renderer"}
        for process in before:
            Path(f"/proc/{process}/clear_refs").write_text("5")  # forgets its earlier peak
        call(page, "loadAndRun", name=name, threads=threads, input=DENSE[name][0] if name in DENSE else "A fine film.")
        return max(resident_bytes(process, "VmHWM") - held for process, held in before.items())


def report(folder: Path) -> None:
    with stage(folder) as address, sync_playwright() as playwright:
        for worker in (True, False):
            with chromium(playwright) as browser, browser.new_page() as page:
                page.goto(address)
                longest = call(page, "longestTask", name="DistilBERT", worker=worker, text=TEXT)
                print(f"DistilBERT's longest task, {'in a worker' if worker else 'in place'}: {format_ms(longest)}")
        with chromium(playwright) as browser, browser.new_page() as page:
            page.goto(address)
            in_worker, in_place = map(format_ms, call(page, "callTimes", name="small", width=DENSE["small"][0]))
            print(f"A small model's call: {in_worker} in a worker, and {in_place} in place")
        print("| Model | Weights | Peak, one thread | Peak, two threads |")
        for name in ("four matrices", "one matrix", "DistilBERT"):
            weights = sum(path.stat().st_size for path in folder.glob(f"{name}/model/group*"))
            peaks = [f"{peak_bytes(playwright, address, name, threads) / weights:.2f}" for threads in (1, 2)]
            print(f"| {name} | {format_bytes(weights)} | {' | '.join(peaks)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        ship_all(Path(scratch))
        report(Path(scratch))
