import pytest
from playwright.sync_api import sync_playwright

from scripts.walk.stock import Stock, chromium
from tests.support.commands import serve


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def browser(playwright):
    with chromium(playwright) as launched:
        yield launched


@pytest.fixture(scope="session")
def stock(browser):
    return Stock(browser)


@pytest.fixture
def page(browser):
    """Fails the test on an uncaught error or a breach of the CSP."""
    faults = []
    with browser.new_context(ignore_https_errors=True) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def server(bundle):
    with serve(bundle) as started:
        yield started
