import ast
from collections import Counter
from pathlib import Path

import whenwhere


def test_no_two_classes_or_type_aliases_share_a_name():
    names = Counter()
    for path in Path(whenwhere.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef):
                names[node.name] += 1
            elif isinstance(node, ast.TypeAlias):
                names[node.name.id] += 1
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
