import sys
from pathlib import Path
from subprocess import check_output

from tensorlap.server.benchmarking.headless.locate import find_browser


def test_playwrights_download_is_found_while_playwright_is_running(playwright, tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.delenv("TENSORLAP_WEBKIT", raising=False)
    ask = "from playwright.sync_api import sync_playwright as s\nwith s() as p: print(p.webkit.executable_path)"
    downloaded = Path(check_output([sys.executable, "-c", ask], text=True).strip())
    downloaded.parent.mkdir(parents=True)
    downloaded.touch()

    assert find_browser("webkit") == downloaded
