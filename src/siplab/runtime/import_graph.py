"""Static discovery of the source files that a user-defined module depends on."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path

_INSTALLATION_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


def find_module_path(module_name: str) -> Path | None:
    """Return the file that defines `module_name`, or None if there is none."""
    origin = getattr(sys.modules.get(module_name), "__file__", None)
    with suppress(ImportError, AttributeError, ValueError):  # In `from module import name`, `name` may be an attribute.
        origin = origin or getattr(find_spec(module_name), "origin", None)
    if origin and Path(origin).is_file():
        return Path(origin)
    return None


def is_user_package(package_name: str) -> bool:
    """Return whether `package_name` is neither siplab, a standard library module nor an installed library."""
    if package_name == "siplab" or package_name in sys.stdlib_module_names:
        return False
    package_path = find_module_path(package_name)
    return package_path is None or _INSTALLATION_DIRECTORY_NAMES.isdisjoint(package_path.parts)


def parse_imports(path: Path, module_name: str) -> set[str]:
    """Return `module_name`, each dotted name that its file `path` imports in any scope, and their parent packages."""
    package_name = module_name if path.stem == "__init__" else module_name.rpartition(".")[0]
    imported_names = [module_name]
    with suppress(SyntaxError, ValueError):  # The file is a compiled extension, or is being edited.
        imported_names.extend(_iter_imported_names(ast.parse(path.read_bytes()), package_name))
    names_with_parents = set()
    for dotted_name in imported_names:
        name_parts = dotted_name.split(".")
        for depth in range(1, len(name_parts) + 1):
            names_with_parents.add(".".join(name_parts[:depth]))
    return names_with_parents


def _iter_imported_names(syntax_tree: ast.AST, package_name: str) -> Iterator[str]:
    """Yield the absolute name of each import in `syntax_tree`. Relative imports are resolved in `package_name`."""
    for node in ast.walk(syntax_tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package_name or not node.level):
            source_module = resolve_name("." * node.level + (node.module or ""), package_name)
            yield from (f"{source_module}.{alias.name}" for alias in node.names)
