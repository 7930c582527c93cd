"""The package's layers: each imports only those before it, and no module imports itself."""

import ast
import graphlib
from pathlib import Path

import pytest

import sparse_gpu

ROOT = Path(sparse_gpu.__file__).parent
# The package's own __init__.py is "".
ORDER = ["_build_info", "_native", "_core", "ir", "_program", "_ops", "libraries", "torch"]
ORDER += ["_torch_tracer", "linalg", "", "jax", "pyg", "distributed", "files", "run", "bench"]


def list_files(folder):
    """Unlike a glob, this follows the build tree's links."""
    for path in folder.iterdir():
        yield from list_files(path) if path.is_dir() else [path]


def name_module(path):
    parts = path.relative_to(ROOT.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def layer_of(module):
    return [*module.split("."), ""][1]


@pytest.fixture(scope="module")
def imports():
    """What each module imports anywhere, even in a function or under TYPE_CHECKING."""
    paths = {name_module(it): it for it in list_files(ROOT) if it.suffix in (".py", ".pyi")}
    found = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found[module] |= {it.name for it in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = (f"{node.module}.{it.name}" for it in node.names)
                found[module] |= {it if it in paths else node.module for it in names}
    assert {layer_of(it) for it in found} == set(ORDER)
    return found


def test_a_layer_imports_only_those_before_it(imports):
    for module, imported in imports.items():
        for other in imported & imports.keys():
            assert ORDER.index(layer_of(other)) <= ORDER.index(layer_of(module)), (module, other)


def test_there_is_no_cycle(imports):
    graphlib.TopologicalSorter(imports).prepare()


def test_every_import_of_the_package_names_a_module(imports):
    """Many modules run only on a GPU, and the names that old pickles use are for those alone."""
    for module, imported in imports.items():
        assert {it for it in imported if it.startswith("sparse_gpu")} <= imports.keys(), module


def test_the_private_layers_know_no_array_library(imports):
    for module, imported in imports.items():
        if ORDER.index(layer_of(module)) < ORDER.index("libraries"):
            packages = {it.partition(".")[0] for it in imported}
            assert not packages & {"torch", "jax", "cupy", "cupyx", "scipy"}, module
