"""The manual's page on domains prints what its comments say."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "book/guide/domains.md"


def test_examples_print_their_comments(capsys):
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(examples[0].splitlines()) <= 15
    namespace = {}
    for example in examples:
        exec(example, namespace)
        expected = re.findall(r"^print\(.*\n# (.*)", example, re.MULTILINE)
        output = capsys.readouterr().out.splitlines()
        assert output == expected or not expected
