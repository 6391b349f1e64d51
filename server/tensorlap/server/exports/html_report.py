"""A report as a single file: the page's own view of it, with its script, styles and data inside."""

import base64
import hashlib
import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic_core import to_json

from tensorlap.common.errors import first_few
from tensorlap.server.analysis.headline import headline
from tensorlap.server.analysis.model_results import ModelResults
from tensorlap.server.analysis.results import Result
from tensorlap.server.page_files import PAGE_FOLDER, require_page
from tensorlap.server.records.models import Model

TEMPLATE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src {script_hash}; style-src {style_hash}">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<main id="report"><noscript><h1>{title}</h1>{verdicts}</noscript></main>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""


@dataclass(frozen=True)
class Remark:
    text: str
    tone: Literal["good", "bad", "plain"] = "plain"


def run_report(model: Model | None, result: Result) -> str:
    data = f'{{"model": {model.model_dump_json() if model else "null"}, "run": {result.model_dump_json()}}}'
    return _document(f"{result.model} on {result.backend_name}", [headline(model, [result]), result.device_name], data)


def benchmarks_report(reports: Sequence[ModelResults], notes: Sequence[Remark] = ()) -> str:
    """`notes` stand above the reports."""
    title = first_few(list(dict.fromkeys(each.model.name for each in reports)))
    data = to_json({"title": title, "notes": notes, "reports": reports}, by_alias=True).decode()
    lines = [line for each in reports for line in (each.headline, each.runs[0].device_name)]
    return _document(title, [*(note.text for note in notes), *lines], data)


def _document(title: str, verdicts: Sequence[str], data: str) -> str:
    require_page()
    script = (PAGE_FOLDER / "report" / "report.js").read_text(encoding="utf-8").replace("</script", r"<\/script")
    style = (PAGE_FOLDER / "report" / "report.css").read_text(encoding="utf-8")
    return TEMPLATE.format(
        title=html.escape(title),
        verdicts="".join(f"<p>{html.escape(line)}</p>" for line in verdicts),
        data=data.replace("<", r"\u003c"),
        script=script,
        script_hash=_hash_source(script),
        style=style,
        style_hash=_hash_source(style),
    )


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
