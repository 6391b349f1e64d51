"""Text and JSON files that people write."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from tensorlap.common.errors import ConversionError, summary_of

MAX_BYTES = 2**28
WEB_PAGE = "a web page, not the file itself, as when a link leads to a preview, a sign-in or an error"
MARKUP = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype\s|!--\s|\?xml\s|(html|head|body|meta|script|title)[\s>])")


def is_web_page(path: Path) -> bool:
    """Or the XML with which a storage service refuses a download."""
    with path.open("rb") as file:
        return bool(MARKUP.match(file.read(1024)))


def decode_text(content: bytes, errors: str = "replace") -> str:
    """As an editor or a shell's > may have saved it."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors=errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConversionError(f"{path} is over the limit of 256 MiB for a text file. Give a part of it.")
        return decode_text(path.read_bytes(), errors)
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {summary_of(error)}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise ConversionError(f"{path} is not text in UTF-8 or UTF-16. Save it as UTF-8.") from error


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConversionError(f"{path} is not valid JSON: {summary_of(error)}. Correct that.") from error
