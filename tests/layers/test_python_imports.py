"""No module of the Python package imports one that leads back to it, even from within a function."""

import ast
import graphlib
import importlib.util
from collections.abc import Iterator
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[2] / "bindings" / "python" / "gpucore"


def imports_that_run(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    is_for_types = (
        isinstance(node, ast.If) and ast.unparse(node.test).removeprefix("typing.") == "TYPE_CHECKING"
    )
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from imports_that_run(child)


def imported_names(source: str, package: str) -> Iterator[str]:
    """Each in full, be it a module or something in one."""
    for node in imports_that_run(ast.parse(source)):
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = importlib.util.resolve_name("." * node.level + (node.module or ""), package) + "."
        yield from (prefix + alias.name for alias in node.names)


def circle_in(package: Path) -> list[str]:
    """The modules of one circle, or none. A stub stands for an extension module, which imports nothing."""

    def dotted(path: Path) -> str:
        return ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")

    sources = list(package.rglob("*.py"))
    graph: dict[str, set[str]] = {dotted(path): set() for path in [*sources, *package.rglob("*.pyi")]}
    for path in sources:
        for name in imported_names(path.read_text(), dotted(path.parent)):
            graph[dotted(path)].add(name if name in graph else name.rpartition(".")[0])
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][:0:-1]
    return []


def test_package_has_no_import_circle() -> None:
    assert circle_in(PACKAGE) == []


@pytest.mark.parametrize(
    ("source", "circle"),
    [
        ("import top.a", {"top.a", "top.sub.b"}),
        ("from top import a", {"top.a", "top.sub.b"}),
        ("from ..a import name", {"top.a", "top.sub.b"}),
        ("def late():\n    from top.a import name", {"top.a", "top.sub.b"}),
        ("if TYPE_CHECKING:\n    pass\nelse:\n    import top.a", {"top.a", "top.sub.b"}),
        ("from top import name", {"top", "top.a", "top.sub.b"}),
        ("if TYPE_CHECKING:\n    import top.a", set()),
        ("import os.path\nfrom top import extension", set()),
    ],
)
def test_the_check_sees_each_form_of_import(tmp_path: Path, source: str, circle: set[str]) -> None:
    package = tmp_path / "top"
    (package / "sub").mkdir(parents=True)
    (package / "__init__.py").write_text("from top.a import name")
    (package / "a.py").write_text("from top.sub import b")
    (package / "extension.pyi").write_text("import top.a")
    (package / "sub" / "__init__.py").touch()
    (package / "sub" / "b.py").write_text(source)
    assert set(circle_in(package)) == circle
