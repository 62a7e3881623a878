"""import-linter finds circles between siblings. This also finds one between a package and its own modules."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("armsight", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "armsight.errors" in imports["armsight.storage"]
    TopologicalSorter(imports).prepare()  # Its CycleError names the modules.
