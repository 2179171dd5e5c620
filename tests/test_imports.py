"""No module imports itself through others, even for types alone or inside a function."""

import grimp
import networkx as nx


def circles(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = nx.DiGraph(
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
    )
    return [sorted(group) for group in nx.strongly_connected_components(imports) if len(group) > 1]


def test_the_source_has_no_import_circle():
    assert circles("bugs_cli") == []


def test_a_circle_through_types_and_functions_is_found(tmp_path, monkeypatch):
    (package := tmp_path / "ring").mkdir()
    (package / "__init__.py").touch()
    (package / "a.py").write_text("from typing import *\nif TYPE_CHECKING:\n    import ring.b\n")
    (package / "b.py").write_text("def late():\n    import ring.a\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert circles("ring") == [["ring.a", "ring.b"]]
