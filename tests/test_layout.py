import re
from collections import Counter

from minimaxlab.publish.configuration import PACKAGE_DIRECTORY


def test_no_two_classes_share_a_name():
    sources = (file.read_text("utf-8") for file in PACKAGE_DIRECTORY.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class (\w+)", text))
    assert [name for name, count in names.items() if count > 1] == []
