"""Chromium, Chrome, Edge and WebKit, here or behind a remote Playwright server."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from playwright.sync_api import BrowserType, Error, Page

from tensorlap.common.errors import summary_of
from tensorlap.server.bench.headless.launcher import Launcher, LaunchFailed, StillAlive, fresh_profile

GPU_FLAGS = ["--enable-gpu", "--ignore-gpu-blocklist", "--enable-unsafe-webgpu"]
# A new browser spends its first second preparing menus and calling home, on the cores that the trial needs.
BACKGROUND_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,Translate,"
    "msForceBrowserSignIn"
)
QUIET_FLAGS = [f"--disable-features={BACKGROUND_FEATURES}", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
COMMON_FLAGS = [*GPU_FLAGS, *QUIET_FLAGS]
VULKAN = ["--use-angle=vulkan", "--enable-features=Vulkan", "--disable-vulkan-surface"]
EGL = ["--use-angle=gl-egl"]  # the GPU's own driver, or else Mesa's llvmpipe, which is four times SwiftShader's speed
SWIFTSHADER = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
NO_COMPOSITOR = "--disable-gpu-compositing"  # in software, its shaders add most of a second to every start
START_TIMEOUT_MS = 60_000


def chromium_launchers(chromium: BrowserType, program: Path) -> list[Launcher]:
    """Ways to reach a GPU, best first."""

    def launcher(flags: list[str], only_with_gpu: bool = False) -> Launcher:
        return Launcher(partial(_launched, chromium, program, [*COMMON_FLAGS, *flags]), only_with_gpu=only_with_gpu)

    if sys.platform != "linux":
        return [launcher([]), launcher(SWIFTSHADER)]
    if any(Path("/dev/dri").glob("renderD*")) or Path("/dev/nvidiactl").exists():
        return [launcher(VULKAN, only_with_gpu=True), launcher(EGL), launcher(SWIFTSHADER)]
    return [launcher([*EGL, NO_COMPOSITOR]), launcher([*SWIFTSHADER, NO_COMPOSITOR])]


def webkit_launcher(webkit: BrowserType, program: Path) -> Launcher:
    return Launcher(partial(_launched, webkit, program, []))


def remote_launcher(browser_type: BrowserType, endpoint: str, channel: str | None) -> Launcher:
    # The remote browser, and its driver's cache, may outlive a connection.
    return Launcher(partial(_connected, browser_type, endpoint, channel), cold_shaders=False)


@contextmanager
def _launched(browser_type: BrowserType, program: Path, flags: list[str], url: str) -> Iterator[StillAlive]:
    with fresh_profile() as (profile, environment):
        try:
            # Persistent, because other contexts have only a small HTTP cache in memory, unlike a visitor's.
            context = browser_type.launch_persistent_context(
                profile, executable_path=program, args=flags, env=dict(environment), timeout=START_TIMEOUT_MS
            )
        except Error as error:
            raise LaunchFailed(f"{program} did not start: {_first_line(error)}") from error
        try:
            yield _visit(context.pages[0] if context.pages else context.new_page(), url)
        finally:
            with suppress(Error):
                context.close()


@contextmanager
def _connected(browser_type: BrowserType, endpoint: str, channel: str | None, url: str) -> Iterator[StillAlive]:
    options = {"args": GPU_FLAGS, "channel": channel} if channel else {}
    try:
        browser = browser_type.connect(
            endpoint,
            expose_network="<loopback>",
            headers={"x-playwright-launch-options": json.dumps(options)},
            timeout=START_TIMEOUT_MS,
        )
    except Error as error:
        raise LaunchFailed(f"The Playwright server did not give a browser: {_first_line(error)}") from error
    try:
        yield _visit(browser.new_page(), url)
    finally:
        with suppress(Error):
            browser.close()


def _visit(page: Page, url: str) -> StillAlive:
    crashed = threading.Event()
    page.on("crash", lambda _: crashed.set())
    try:
        page.goto(url, wait_until="commit", timeout=START_TIMEOUT_MS)
    except Error as error:
        raise LaunchFailed(f"The browser could not open the page: {_first_line(error)}") from error

    def still_alive(seconds: float) -> bool:
        try:
            page.wait_for_timeout(seconds * 1000)
        except Error:
            return False
        return not crashed.is_set()

    return still_alive


def _first_line(error: Error) -> str:
    return summary_of(Exception(error.message.partition("\n")[0].partition(": ")[2] or error.message))
