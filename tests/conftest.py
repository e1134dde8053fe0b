import os
from importlib.util import find_spec

import pytest

from audit import browsing


@pytest.fixture(scope="session")
def require_available():
    """Skip a test whose prerequisite is missing, unless this is CI, which must have it."""

    def check_prerequisite(prerequisite, reason):
        if not prerequisite:
            (pytest.fail if os.getenv("CI") == "true" else pytest.skip)(reason)
        return prerequisite

    return check_prerequisite


@pytest.fixture(scope="module")
def browser(require_available):
    require_available(find_spec("playwright"), "Playwright is not installed")
    require_available(browsing.find_chromium(), "no Chromium or Chrome is on PATH")
    with browsing.launch_browser() as launched:
        yield launched
