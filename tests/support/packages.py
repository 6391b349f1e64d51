"""A shipped package, and scripts that use it in a page."""

from tensorlap.converter import convert
from tests.support.commands import tensorlap
from tests.support.sites import static_site

PRELUDE = """const {load} = await import("./index.js"), first = (outputs) => [...Object.values(outputs)[0].data];
  const failure = (promise) => promise.then(() => "no failure", ({message}) => message);"""


def evaluate(page, site, body, given=None, **serving):
    with static_site(site, **serving) as address:
        return visit(page, address, body, given)


def visit(page, address, body, given=None):
    page.goto(address + "package.json")
    return page.evaluate(f"async (given) => {{ {PRELUDE} {body} }}", given)


def shipped(source, folder, *flags, **options):
    tensorlap("ship", convert(source, folder / "bundle", **options).path, folder / "site", *flags)
    return folder / "site"
