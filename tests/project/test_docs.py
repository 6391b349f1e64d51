"""The docs name everything public, and their examples run."""

import inspect
import re
import shlex
import shutil

import pytest
import typer

from tensorlap.common.terminal import add_command
from tensorlap.converter import Report, convert
from tensorlap.converter.commands import COMMANDS as CONVERTER_COMMANDS
from tensorlap.server import BenchRun, bench, limits
from tensorlap.server.commands import COMMANDS as SERVER_COMMANDS
from tensorlap.server.http.openapi import document
from tensorlap.server.http.routes import api
from tensorlap.server.records.runs import MAX_TRIALS
from tests.support.commands import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}


def parser(function):
    app = typer.Typer(add_completion=False)
    add_command(app, function)
    return typer.main.get_command(app)


PARSERS = {function.__name__.rstrip("_"): parser(function) for function in [*CONVERTER_COMMANDS, *SERVER_COMMANDS]}


def blocks(language, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)]


@pytest.mark.parametrize("name", PARSERS)
def test_each_command_lists_its_options_and_no_others(name):
    section = PAGES["docs/commands.md"].partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    shown = set(re.findall(r"^\| `(--[\w-]+)" if name != "inspect" else r"`(--[\w-]+)", section, re.M))
    if "(#options-about-the-model)" in section:
        about_the_model = PAGES["docs/commands.md"].partition("### Options about the model")[2].partition("\n## ")[0]
        shown |= set(re.findall(r"^\| `(--[\w-]+)", about_the_model, re.M))
    real = {option for parameter in PARSERS[name].params for option in parameter.opts if option.startswith("--")}
    assert section
    assert shown == real - {"--data", "--database", "--verbose"}


def test_the_python_api_routes_and_page_settings_are_named():
    settings = re.findall(
        r'(?:single(?:<.*>)?\(|toggle\(|name: )"([\w-]+)"', (ROOT / "web/src/measure/schedule/settings.ts").read_text()
    )
    expected = {
        "docs/converter.md": [*inspect.signature(convert).parameters, *Report.__dataclass_fields__],
        "docs/python.md": [*inspect.signature(bench).parameters, *BenchRun.__dataclass_fields__],
        "docs/server.md": [path for path in document(api)["paths"] if not path.startswith("/api/page/")],
        "docs/devices.md": set(settings) - {"driven", "score"},
    }
    for page, names in expected.items():
        assert len(names) > 4
        assert [name for name in names if not re.search(rf"[` ]{re.escape(name)}[`=]", PAGES[page])] == []


def test_the_stated_presets_are_the_real_ones():
    real = re.findall(r"^    \w+: ([\d_]+),", (ROOT / "web/src/measure/method.ts").read_text(), re.M)
    rows = re.findall(r"^\|[^|]+\| ([\d,]+)(?: ms)? \| ([\d,]+)(?: ms)? \|$", PAGES["docs/internals/method.md"], re.M)
    assert len(real) == 16
    assert [number.replace(",", "") for column in zip(*rows, strict=True) for number in column] == [
        n.replace("_", "") for n in real
    ]


def test_every_example_command_parses():
    lines = [
        line
        for block in [*blocks("sh"), *blocks("yaml")]
        for line in re.findall(r"^(?: *(?:- )?run: )?tensorlap (.*)", block, re.M)
    ]
    assert len(lines) > 8
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        PARSERS[name].make_context(name, arguments)


def test_every_python_example_runs(trained_file, tmp_path, monkeypatch):
    shutil.copy(trained_file, tmp_path / "model.keras")
    monkeypatch.chdir(tmp_path)
    for block in blocks("python", [page for page in PAGES if page != "docs/tutorial.md"]):  # it has its own test
        exec(block, {})
    assert list(tmp_path.rglob("model.json"))


def test_every_link_leads_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    assert [link for page, link in links if not ((ROOT / page).parent / link).exists()] == []
    assert {link for page, link in links if page == "README.md"} >= PAGES.keys() - {"README.md"}


def test_every_link_to_a_heading_finds_it():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    links = [
        (page, *link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", text)
    ]
    targets = [(page, (ROOT / page).parent / file if file else ROOT / page, anchor) for page, file, anchor in links]
    assert [(page, anchor) for page, path, anchor in targets if anchor not in anchors(path)] == []


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"^\| [^|]+\| ([\d,]+)", PAGES["docs/team.md"].partition("## Limits")[2], re.M)
    usual = limits.Limits()
    assert [int(number.replace(",", "")) for number in stated] == [
        *(usual.upload_mib, limits.UNPACKED_PER_UPLOADED, usual.job_seconds, usual.job_mib, limits.WAITING_JOBS),
        *(
            limits.BODY_BYTES >> 20,
            MAX_TRIALS,
            usual.requests_per_minute,
            limits.UPLOADS_PER_MINUTE,
            limits.BAD_TOKENS_PER_MINUTE,
        ),
        *(limits.VISIT_BYTES, limits.VISITS_PER_MINUTE, limits.VISITS_PER_VERSION, limits.VISIT_DAYS),
    ]
