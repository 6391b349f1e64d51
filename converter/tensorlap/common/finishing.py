"""Put a finished output in place of an earlier one, by steps that are safe to repeat after a kill.

The new output first appears whole, in one rename, in a ready folder inside the destination. Its files are then linked
into place, in the order of the journal beside them. This file also runs as a script, so it imports nothing of ours.
"""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

HIDDEN = ".tensorlap-"  # starts the name of every folder that we keep inside a destination
READY, SPENT = f"{HIDDEN}ready-", f"{HIDDEN}spent-"
NEW, JOURNAL = "new", "journal.json"


def latest_output(out: Path) -> Path:
    """Where it is whole: `out`, unless a replacement is under way there."""
    return next((ready / NEW for ready in out.glob(f"{READY}*")), out)


def finish_replacing(out: Path, only: str = f"{READY}*") -> None:
    for ready in out.glob(only):
        journal = json.loads((ready / JOURNAL).read_bytes())
        for source, target in journal["put"]:
            _put(_inside(ready, source), _inside(out, target), ready / f"link-{os.getpid()}")
        for name in journal["remove"]:
            _inside(out, name).unlink(missing_ok=True)
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):  # it holds more
                    (out / folder).rmdir()
        ready.rename(out / ready.name.replace(READY, SPENT))
    for spent in out.glob(f"{SPENT}*"):
        shutil.rmtree(spent, ignore_errors=True)


def _put(source: Path, target: Path, spare: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    spare.unlink(missing_ok=True)
    try:
        spare.hardlink_to(source)
    except OSError:  # some file systems have no links
        shutil.copyfile(source, spare)
    spare.replace(target)


def _inside(folder: Path, name: str) -> Path:
    if Path(name).anchor or ".." in Path(name).parts:
        raise OSError(f"{folder / JOURNAL} names a file outside its folder")
    return folder / name


if __name__ == "__main__":
    sys.stdin.read()  # it ends when the writer does
    finish_replacing(Path(sys.argv[1]), sys.argv[2])
