import subprocess
import sys

import psutil

from tensorlap.common.scratch import scratch_folder
from tests.support.commands import until

STAGING = """
import os, pathlib, sys
from tensorlap.bundle.destination import staged
with staged(pathlib.Path(sys.argv[1]), False) as folder:
    (folder / "group1-shard1of1.bin").write_bytes(bytes(100))
    print(os.getpid(), flush=True)
    input()
"""


def test_a_killed_conversion_leaves_nothing_in_its_destination(tmp_path):
    command = [sys.executable, "-c", STAGING, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as converter:
        writer = psutil.Process(int(converter.stdout.readline()))
        assert list(tmp_path.rglob("*.bin"))
        writer.kill()
    until(lambda: not list(tmp_path.iterdir()), 20)


def test_neither_the_folder_nor_its_cleaner_outlasts_the_block(tmp_path):
    def cleaners():
        return [each for each in psutil.Process().children() if str(folder) in each.cmdline()]

    with scratch_folder(parent=tmp_path) as folder:
        until(cleaners)
    assert (folder.exists(), cleaners()) == (False, [])
