from graphlib import TopologicalSorter

import grimp


def test_no_imports_go_in_a_circle():
    """`lint-imports` orders the packages. This covers the modules within each."""
    graph = grimp.build_graph("crmpy", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
