"""Find an installed browser. Run as a module, it prints Chromium's path for the set-up script."""

import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tensorlap.common.errors import UserError

BrowserName = Literal["chromium", "chrome", "edge", "firefox", "webkit"]


@dataclass(frozen=True)
class Places:
    commands: tuple[str, ...] = ()
    mac_app: str | None = None
    windows: str | None = None


PLACES: dict[BrowserName, Places] = {
    "chromium": Places(
        ("chromium", "chromium-browser"), "Chromium.app/Contents/MacOS/Chromium", "Chromium/Application/chrome.exe"
    ),
    "chrome": Places(
        ("google-chrome", "google-chrome-stable", "chrome"),
        "Google Chrome.app/Contents/MacOS/Google Chrome",
        "Google/Chrome/Application/chrome.exe",
    ),
    "edge": Places(
        ("microsoft-edge", "microsoft-edge-stable", "msedge"),
        "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
        "Microsoft/Edge/Application/msedge.exe",
    ),
    "firefox": Places(("firefox", "firefox-esr"), "Firefox.app/Contents/MacOS/firefox", "Mozilla Firefox/firefox.exe"),
    "webkit": Places(),
}
ANY_CHROMIUM: tuple[BrowserName, ...] = ("chromium", "chrome", "edge")


def find_browser(name: BrowserName) -> Path:
    setting = f"TENSORLAP_{name.upper()}"
    if chosen := os.environ.get(setting):
        if found := shutil.which(str(Path(chosen).expanduser())):
            return Path(found)
        raise UserError(f"{setting} is {chosen}, which is not a program. Correct it, or unset it.")
    if path := next((path for path in _candidates(name) if path.is_file()), None):
        return path
    if name in ("chromium", "webkit"):
        install = f"Install one with `{sys.executable} -m playwright install {name}`"
    else:
        install = "Install it"
    raise UserError(f"No {name} browser was found. {install}, or set {setting} to its path.")


def _candidates(name: BrowserName) -> Iterator[Path]:
    for places in (PLACES[each] for each in (ANY_CHROMIUM if name == "chromium" else [name])):
        yield from (Path(found) for found in map(shutil.which, places.commands) if found)
        if places.mac_app:
            yield from (folder / places.mac_app for folder in (Path("/Applications"), Path.home() / "Applications"))
        for variable in ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"):
            if places.windows and (folder := os.environ.get(variable)):
                yield Path(folder, places.windows)
    if name in ("chromium", "webkit"):
        # Playwright refuses to start in a thread whose event loop is running, as another Playwright's is.
        with ThreadPoolExecutor(1) as pool:
            downloaded = pool.submit(_playwrights_download, name).result()
        yield downloaded


def _playwrights_download(name: BrowserName) -> Path:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return Path(playwright[name].executable_path)


if __name__ == "__main__":
    try:
        print(find_browser("chromium"))
    except UserError as error:
        sys.exit(str(error))
