"""A user's own site: built by Vite, and served as plain files."""

import shutil
import subprocess
from contextlib import contextmanager

from flask import Flask, send_from_directory

from scripts.walk.stock import ISOLATION
from tensorlap.server.hosting.listener import LOOPBACK, hosted
from tensorlap.server.page_files import RUNTIME_FOLDER
from tests.support.commands import ROOT


@contextmanager
def static_site(folder, is_isolated=False, with_runtime=False, headers=None, asked=None):
    """Yields the folder's address, which is in a subfolder of the host. `asked` gets the name of each file asked for."""
    app = Flask(__name__)

    @app.get("/some/place/")
    @app.get("/some/place/<path:name>")
    def file(name="index.html"):
        if asked is not None:
            asked.append(name)
        is_runtime = with_runtime and name.startswith("runtime/")
        response = send_from_directory(*((RUNTIME_FOLDER / "dist", name[8:]) if is_runtime else (folder, name)))
        response.headers.update((ISOLATION if is_isolated else {}) | (headers or {}))
        return response

    with hosted(app) as port:
        yield f"http://{LOOPBACK}:{port}/some/place/"


def built_app(folder, code, packages=(RUNTIME_FOLDER,), public=None):
    """Installs the packages in a new app whose one script is `code`, and gives the folder of its production build."""
    app = folder / "app"
    app.mkdir()
    (app / "package.json").write_text('{"private": true, "type": "module"}')
    (app / "index.html").write_text('<!doctype html><script type="module" src="./main.js"></script>')
    (app / "main.js").write_text(code, encoding="utf-8")
    for name, source in (public or {}).items():
        shutil.copytree(source, app / "public" / name)
    install = [shutil.which("npm"), "install", "--install-links", "--prefer-offline", "--no-audit", "--ignore-scripts"]
    vite = ["node", ROOT / "node_modules/vite/bin/vite.js", "build", "--base", "./"]
    for command in ([*install, *packages], vite):
        done = subprocess.run(command, cwd=app, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
    return app / "dist"
