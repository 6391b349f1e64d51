"""Chromium, Chrome, Edge and WebKit, here or behind a remote Playwright server."""

import json
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, BrowserType, Error, Page

from tensorlap.common.errors import summary_of
from tensorlap.common.terminal import warn
from tensorlap.server.benchmarking.headless.launcher import Launcher, LaunchFailed, StillAlive, fresh_profile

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
    return Launcher(_Remote(browser_type, endpoint, channel).connected, cold_shaders=False)


@contextmanager
def _launched(browser_type: BrowserType, program: Path, flags: list[str], url: str) -> Iterator[StillAlive]:
    with _interrupts_held() as stopping, fresh_profile(program) as (profile, environment):
        try:
            # Persistent, because other contexts have only a small HTTP cache in memory, unlike a visitor's.
            context = browser_type.launch_persistent_context(
                profile,
                executable_path=program,
                args=flags,
                env=dict(environment),
                timeout=START_TIMEOUT_MS,
                handle_sigint=False,
            )
        except Error as error:
            raise LaunchFailed(f"{program} did not start: {_first_line(error)}") from error
        try:
            yield _visit(context.pages[0] if context.pages else context.new_page(), url, stopping)
        finally:
            with suppress(Error):
                context.close()


@dataclass
class _Remote:
    browser_type: BrowserType
    endpoint: str
    channel: str | None  # None unless it is a Chromium
    is_checked: bool = False

    @contextmanager
    def connected(self, url: str) -> Iterator[StillAlive]:
        options = {"args": GPU_FLAGS, "channel": self.channel} if self.channel else {}
        with _interrupts_held() as stopping:
            try:
                browser = self.browser_type.connect(
                    self.endpoint,
                    expose_network="<loopback>",
                    headers={"x-playwright-launch-options": json.dumps(options)},
                    timeout=START_TIMEOUT_MS,
                )
            except Error as error:
                raise LaunchFailed(f"The Playwright server did not give a browser: {_first_line(error)}") from error
            try:
                if self.channel and not self.is_checked:
                    self.is_checked = True
                    _warn_of_dropped_flags(browser)
                yield _visit(browser.new_page(), url, stopping)
            finally:
                with suppress(Error):
                    browser.close()


def _warn_of_dropped_flags(browser: Browser) -> None:
    with suppress(Error):
        command_line = browser.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
        if dropped := [flag for flag in GPU_FLAGS if flag not in command_line.split()]:
            warn(
                f"The Playwright server started its browser without {' '.join(dropped)}, so WebGPU may be missing "
                "and WebGL may run in software. Give `playwright run-server` the option --unsafe, or put those flags "
                "in the configuration of `playwright launch-server`."
            )


@contextmanager
def _interrupts_held() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, and takes effect after the block. In a call of Playwright's it would strand a browser."""
    stopping = threading.Event()
    # No other thread hears of a signal.
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {each: signal.signal(each, lambda *_: stopping.set()) for each in signals}
    try:
        yield stopping
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if stopping.is_set():
            signal.raise_signal(signal.SIGINT)


def _visit(page: Page, url: str, stopping: threading.Event) -> StillAlive:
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
        return not (crashed.is_set() or stopping.is_set())

    return still_alive


def _first_line(error: Error) -> str:
    return summary_of(Exception(error.message.partition("\n")[0].partition(": ")[2] or error.message))
