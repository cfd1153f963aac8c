"""The shape of the source. import-linter holds the order of the packages."""

import grimp
import networkx as nx


def test_no_files_import_one_another_in_a_circle():
    """Imports inside functions count, and so do those for type checkers."""
    found = grimp.build_graph("sortweave", cache_dir=None)
    # The root only names its packages, which it loads on first use.
    imports = nx.DiGraph(
        (module, imported)
        for module in found.modules - {"sortweave"}
        for imported in found.find_modules_directly_imported_by(module)
    )
    assert imports.has_edge("sortweave._check._job", "sortweave._check._detector")
    assert [files for files in nx.strongly_connected_components(imports) if len(files) > 1] == []
