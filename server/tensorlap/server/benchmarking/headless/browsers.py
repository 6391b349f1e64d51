"""From the user's choice of browser to the ways of starting it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import sync_playwright

from tensorlap.common.errors import UserError
from tensorlap.server.benchmarking.headless.firefox import firefox_launcher
from tensorlap.server.benchmarking.headless.launcher import Launcher
from tensorlap.server.benchmarking.headless.locate import BrowserName, find_browser
from tensorlap.server.benchmarking.headless.playwright_browsers import (
    chromium_launchers,
    remote_launcher,
    webkit_launcher,
)

CHANNELS: dict[BrowserName, str] = {"chromium": "chromium", "chrome": "chrome", "edge": "msedge"}


@dataclass(frozen=True)
class Browser:
    name: BrowserName
    location: Path | str  # a program, or a Playwright server's address

    @staticmethod
    def choose(name: BrowserName, endpoint: str | None = None) -> "Browser":
        if endpoint is not None and not endpoint.startswith(("ws://", "wss://", "http://", "https://")):
            raise UserError(f"--connect is {endpoint!r}. Give the ws:// address that the Playwright server prints.")
        return Browser(name, endpoint or find_browser(name))

    @contextmanager
    def launchers(self) -> Iterator[list[Launcher]]:
        if self.name == "firefox" and isinstance(self.location, Path):
            yield [firefox_launcher(self.location)]
            return
        with sync_playwright() as playwright:
            browser_type = playwright.chromium if self.name in CHANNELS else playwright[self.name]
            if isinstance(self.location, str):
                yield [remote_launcher(browser_type, self.location, CHANNELS.get(self.name))]
            elif self.name == "webkit":
                yield [webkit_launcher(browser_type, self.location)]
            else:
                yield chromium_launchers(browser_type, self.location)
