import pytest

from tests.support.browser import chromium, sign_in, watched_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visitor(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def page(visitor, system):
    """Signed in to the module's `system`."""
    sign_in(visitor, system)
    return visitor
