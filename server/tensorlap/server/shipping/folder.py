"""Write a shipped package into a folder: whole, and in place of nothing but an earlier one."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tensorlap.bundle.tfjs_model import Damage, read_json
from tensorlap.common.errors import UserError, summary_of
from tensorlap.common.finishing import finish_replacing
from tensorlap.common.replacing import LITTER, entries_of, replacing
from tensorlap.server.shipping.naming import Earlier
from tensorlap.server.shipping.package import Content
from tensorlap.server.shipping.texts import MARK

ADVICE = "Give a new or empty folder."
ENTRY_FILES = ("package.json", "index.js", "index.d.ts", "index.html", "README.md")
# The files in these have hashes in their names, so new ones never take the place of old ones that are in use.
OWN = (*ENTRY_FILES, "model", "lib", "worker", "demo")


def check_folder(out: Path) -> None:
    """Beside an earlier package there may be other files, such as a repository's. They are left alone."""
    try:
        if out.exists() and not out.is_dir():
            raise UserError(f"{out} is a file. {ADVICE}")
        finish_replacing(out)
        entries = entries_of(out) if out.exists() else []
        written = _written_in(out)
        if written is None:
            present = [each for each in entries if not each.name.startswith(".git")]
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
    try:
        with replacing(out, OWN.__contains__, ENTRY_FILES) as new:
            for name, content in files.items():
                (target := new / name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    shutil.copyfile(content, target)
                else:
                    target.write_bytes(content)
    except OSError as error:
        raise UserError(
            f"Could not write to {out}: {summary_of(error)}. Free some space or give another folder."
        ) from error


def earlier_in(out: Path) -> Earlier | None:
    try:
        return Earlier(str(read_json(out / "package.json")["version"]), (out / "index.js").read_bytes())
    except (Damage, KeyError, OSError, TypeError):
        return None


def _written_in(out: Path) -> set[str] | None:
    """None if it holds no earlier package."""
    try:
        document = read_json(out / "package.json")
        return set(document["files"]) if MARK in document else None
    except (Damage, KeyError, TypeError):
        return None
