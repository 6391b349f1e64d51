"""The tutorial works as written. Its `console` blocks need a person, so they are left out."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")


def without_figures(output):
    """The words of each line, less what differs from one machine to the next."""
    general = re.sub(r"\d (m?s|[kM]?B)\b|\(software\)|\(version [0-9a-f]{8}\)", "", output)
    general = re.sub(r".* is fastest to start .* to run \(.*?\)\.", "ranking", general)  # decided by a clock
    return [words for line in general.splitlines() if (words := re.findall(r"[A-Za-z]+", line))]


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_each_command_succeeds_and_prints_what_is_shown(tmp_path):
    activated = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}
    printed = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.S):
        if language == "python":
            (tmp_path / "train.py").write_text(block, encoding="utf-8")
        elif language == "sh":
            done = subprocess.run(
                block, shell=True, cwd=tmp_path, env=os.environ | activated, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stdout + done.stderr
            printed.append(done.stdout)
        elif language == "text":
            for shown in without_figures(block):
                assert shown in without_figures(printed[-1]), printed[-1]
    [usage] = re.findall(r"```js\n(.*?)```", TUTORIAL, re.S)
    assert without_figures(printed[-1])[-3:] == without_figures(usage)
