"""Finding the user's own files that a Python file imports, so that an edit to any is noticed.

The import statements are read and not run, so those inside functions count too.
"""

import ast
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

_NOT_THE_USERS = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    )
]
"""The folders of Python itself, of installed packages and of padlab."""


def with_imported_files(files: Iterable[Path], folders: Iterable[Path]) -> set[Path]:
    """Return those of `files` that are the user's own, and all such files that they import.

    Imports are followed to any depth, and looked up in `folders` before Python's own path. A
    package that was installed with `pip install -e` is the user's own.
    """
    folders, found = list(folders), set[Path]()
    waiting = [file.resolve() for file in files]
    while waiting:
        file = waiting.pop()
        if file in found or not _is_own_source(file):
            continue
        found.add(file)
        for level, parts in _imports(file.read_bytes()):
            if level:
                roots = list(file.parents[level - 1 : level])
            else:
                roots = [*folders, *_folders_holding(parts[0])]
            waiting += (path.resolve() for root in roots for path in _files_along(root, parts))
    return found


def _is_own_source(file: Path) -> bool:
    is_source = file.suffix == ".py" and file.is_file()
    return is_source and not any(map(file.is_relative_to, _NOT_THE_USERS))


@cache
def _imports(source: bytes) -> list[tuple[int, list[str]]]:
    """Return each import's number of leading dots, and the parts of the name that follows them."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # Python cannot run the file either, so it imports nothing.
        return []
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            found += [(node.level, [*package, alias.name]) for alias in node.names]
    return found


def _folders_holding(name: str) -> list[Path]:
    """Return the folders in which Python finds a top-level module, without importing it."""
    if name in sys.modules and getattr(sys.modules[name], "__spec__", None) is None:
        return []
    spec = importlib.util.find_spec(name)
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [Path(package).parent for package in spec.submodule_search_locations]
    return [Path(spec.origin).parent] if spec.origin and spec.has_location else []


def _files_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    """Yield each file that importing a dotted name may run, such as a/__init__.py and a/b.py."""
    for part in parts:
        yield folder / f"{part}.py"
        folder /= part
        yield folder / "__init__.py"
