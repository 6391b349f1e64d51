"""A package's name and version on npm."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from tensorlap.common.errors import UserError

NAME = re.compile(r"(@[a-z0-9-][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*")
LONGEST_NAME = 214
NUMBER = r"(0|[1-9][0-9]{0,14})"
VERSION = re.compile(rf"{NUMBER}\.{NUMBER}\.{NUMBER}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?")
BY_TIME = re.compile(r"1\.[0-9]{8}\.[0-9]+")


@dataclass(frozen=True)
class Earlier:
    """The package that a new one replaces."""

    version: str
    index_js: bytes


def default_name(model: str) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", model.lower()).strip("-")[:100]
    return plain if plain.endswith("model") else f"{plain}-model".lstrip("-")


def check_naming(name: str | None, version: str | None) -> None:
    if name is not None and not (NAME.fullmatch(name) and len(name) <= LONGEST_NAME):
        raise UserError(
            f"npm does not allow the name {name!r}. Use small letters, digits and hyphens, as in @acme/pets-model."
        )
    if version is not None and not VERSION.fullmatch(version):
        raise UserError(f"{version!r} is no version for npm. Give one like 2.1.0 or 2.1.0-beta.1.")


def next_version(now: datetime, earlier: Earlier | None, index_js: bytes) -> str:
    """It is made from the time, so that it rises even where each package is shipped into a new folder.

    index.js names every other file that an app runs, with its hash. So if that is the same, the version stays.
    """
    by_time = (1, *(int(now.astimezone(UTC).strftime(form)) for form in ("%Y%m%d", "%H%M%S")))
    if not (earlier and (found := VERSION.fullmatch(earlier.version))):
        return ".".join(map(str, by_time))
    if earlier.index_js == index_js:
        return earlier.version
    following = (int(found[1]), int(found[2]), int(found[3]) + 1)
    is_the_users = not BY_TIME.fullmatch(earlier.version)
    return ".".join(map(str, following if is_the_users else max(by_time, following)))
