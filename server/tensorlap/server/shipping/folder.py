"""Write a shipped package into a folder: whole, and in place of nothing but an earlier one."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tensorlap.bundle.destination import LITTER, STAGING_PREFIX, move_all
from tensorlap.bundle.tfjs_model import Damage, read_json
from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.scratch import scratch_folder
from tensorlap.server.shipping.package import Content
from tensorlap.server.shipping.texts import MARK

ADVICE = "Give a new or empty folder."
OWN = ("package.json", "index.js", "index.d.ts", "index.html", "README.md", "model", "lib", "demo")


def check_folder(out: Path) -> None:
    """Beside an earlier package there may be other files, such as a repository's. They are left alone."""
    try:
        if out.exists() and not out.is_dir():
            raise UserError(f"{out} is a file. {ADVICE}")
        entries = sorted(out.iterdir()) if out.exists() else []
        written = _written_in(out)
        if written is None:
            present = [
                each
                for each in entries
                if each.name not in LITTER and not each.name.startswith((".git", STAGING_PREFIX))
            ]
        else:
            inside = [path for each in entries if each.name in OWN for path in each.rglob("*") if path.is_file()]
            present = [
                path for path in inside if path.relative_to(out).as_posix() not in written and path.name not in LITTER
            ]
    except OSError as error:
        raise UserError(f"{out} cannot be read: {summary_of(error)}. {ADVICE}") from error
    if present:
        raise UserError(
            f"{out} holds {present[0].relative_to(out)}, which `ship` did not write and will not delete. {ADVICE}"
        )


def write_folder(out: Path, files: Mapping[str, Content]) -> None:
    check_folder(out)
    is_new = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with scratch_folder(STAGING_PREFIX, out) as staging:
            for name, content in files.items():
                (target := staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    shutil.copyfile(content, target)
                else:
                    target.write_bytes(content)
            old = [(out / name, staging / name) for name in OWN if (out / name).exists()]
            move_all([*old, *((staging / "new" / name, out / name) for name in reversed(OWN))])
    except BaseException as error:
        if is_new:
            shutil.rmtree(out, ignore_errors=True)
        if isinstance(error, OSError):
            raise UserError(
                f"Could not write to {out}: {summary_of(error)}. Free some space or give another folder."
            ) from error
        raise


def _written_in(out: Path) -> set[str] | None:
    """None if it holds no earlier package."""
    try:
        document = read_json(out / "package.json")
        return set(document["files"]) if MARK in document else None
    except (Damage, KeyError, TypeError):
        return None
