"""Write an output folder in a process that dies at a chosen step."""

import os
import shutil
import sys
from contextlib import nullcontext

from tests.support.forked import PROCESSES

STEPS = {"os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "shutil.copyfile"}


def copy_bundle(source, out):
    from tensorlap.bundle.destination import staged

    with staged(out, False) as folder:
        shutil.copytree(source, folder, dirs_exist_ok=True)


def copy_package(source, out):
    from tensorlap.server.shipping.folder import write_folder

    write_folder(out, {path.relative_to(source).as_posix(): path for path in source.rglob("*") if path.is_file()})


def dies_at(step, write, source, out, helpers_survive):
    """False if it finished before that step."""
    process = PROCESSES.Process(target=_write, args=(step, write, source, out, helpers_survive))
    process.start()
    process.join()
    assert process.exitcode in (0, 9)
    return bool(process.exitcode)


def _write(step, write, source, out, helpers_survive):
    from tensorlap.common import replacing, scratch

    if not helpers_survive:
        replacing.if_killed = scratch.if_killed = lambda *_: nullcontext()
    steps = iter(range(step, -1, -1))
    sys.addaudithook(lambda event, _: event in STEPS and not next(steps) and os._exit(9))
    write(source, out)
