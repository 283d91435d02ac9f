from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph(
        "natstim", "natstim_stimgen", "natstim_display", "natstim_logger", cache_dir=None
    )
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # The package's public names are imported on first use.
    imports["natstim"] = set()
    assert len(list(TopologicalSorter(imports).static_order())) > 200
