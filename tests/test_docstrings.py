"""The examples in the docstrings. `--doctest-modules` would also import, and so run, each chapter."""

import doctest
from importlib import import_module

import pytest

from minimaxlab.publish.configuration import PACKAGE_DIRECTORY

WITH_EXAMPLES = [
    ".".join(file.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )
    for file in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
    if b">>> " in file.read_bytes()
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_print_what_they_show(name):
    results = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS)
    assert results.attempted
    assert not results.failed
