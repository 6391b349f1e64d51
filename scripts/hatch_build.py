"""Build the page into wheels and sdists, so that their users need no Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PageHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # `npm start` builds the page of an editable install, and an sdist holds the built page in place of web/.
        if version == "editable" or not Path(self.root, "web").is_dir():
            return
        node = shutil.which("node")
        if node is None:
            raise SystemExit("Building tensorlap's page needs Node 20.19 or later. Install it, or install a wheel.")
        subprocess.run([node, "scripts/build-page.mjs"], cwd=self.root, check=True)
