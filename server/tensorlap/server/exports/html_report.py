"""One run's report as a single file: the page's own view of it, with its script, styles and data inside."""

import base64
import hashlib
import html

from tensorlap.server.analysis.headline import headline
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
<main id="report"><noscript><h1>{title}</h1><p>{headline}</p><p>{device}</p></noscript></main>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def html_report(model: Model, result: Result) -> str:
    require_page()
    script = (PAGE_FOLDER / "report" / "report.js").read_text(encoding="utf-8").replace("</script", r"<\/script")
    style = (PAGE_FOLDER / "report" / "report.css").read_text(encoding="utf-8")
    data = f'{{"model": {model.model_dump_json()}, "run": {result.model_dump_json()}}}'
    return TEMPLATE.format(
        title=html.escape(f"{model.name} on {result.backend_name}"),
        headline=html.escape(headline(model, [result])),
        device=html.escape(result.device_name),
        data=data.replace("<", r"\u003c"),
        script=script,
        script_hash=_hash_source(script),
        style=style,
        style_hash=_hash_source(style),
    )


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
