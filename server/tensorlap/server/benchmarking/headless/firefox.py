"""Firefox as installed. Playwright drives only its own patched build, so this starts it on the URL and lets it be."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from tensorlap.common.errors import summary_of
from tensorlap.server.benchmarking.headless.launcher import Launcher, LaunchFailed, StillAlive, fresh_profile

PREFERENCES = {
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    "webgl.force-enabled": True,
    # A new profile would otherwise spend the trial on welcome pages, updates and reports.
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.aboutwelcome.enabled": False,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.max_script_run_time": 0,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # Only loopback bypasses this proxy, and nothing listens there: the browser reaches the page and nothing else.
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 1,
    "network.proxy.socks_remote_dns": True,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "toolkit.telemetry.enabled": False,
}


def firefox_launcher(program: Path) -> Launcher:
    return Launcher(partial(_launched, program))


@contextmanager
def _launched(program: Path, url: str) -> Iterator[StillAlive]:
    with fresh_profile(program) as (profile, environment):
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()]
        (profile / "user.js").write_text("".join(lines))
        command = [str(program), "--headless", "--no-remote", "--profile", str(profile), url]
        try:
            process = subprocess.Popen(
                [*command, "--wait-for-browser"] if sys.platform == "win32" else command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            raise LaunchFailed(f"{program} did not start: {summary_of(error)}") from error

        def still_alive(seconds: float) -> bool:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            return process.poll() is None

        try:
            yield still_alive
        finally:
            _end_with_children(process)


def _end_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
