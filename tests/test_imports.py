"""No modules import each other in a circle, not even for their types."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import routelearn as rl


def test_there_is_no_circle_of_imports():
    root = Path(rl.__file__).parent
    files = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts): path
        for path in root.rglob("*.py")
    }
    graph = {}
    for module, path in files.items():
        imports = [
            n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.ImportFrom)
        ]
        names = {
            name for n in imports for a in n.names for name in (n.module, f"{n.module}.{a.name}")
        }
        graph[module] = names & files.keys()
    assert len(list(TopologicalSorter(graph).static_order())) == len(files) > 300
