"""Loading a user's own functions, such as a network or a loss. They run only when named."""

import copy
import importlib
import importlib.util
import inspect
import operator
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from padlab.support.errors import PadlabError
from padlab.support.files import bytes_digest, file_digest
from padlab.support.user_imports import with_imported_files

_passed_functions: dict[str, Callable[..., Any]] = {}
"""The functions that were passed in Python, under the names that settings store."""
_folders_run: set[Path] = set()
"""The folders of the user's files that have been run."""


def name_function(function: Callable[..., Any], taken: Container[str | None] = ()) -> str:
    """Return a "module:name" for a function, under which `load_function` will find it.

    Two lambdas, or two objects of one class, have the same name. `taken` keeps them apart.
    """
    named = function if hasattr(function, "__qualname__") else type(function)
    name = f"{named.__module__}:{named.__qualname__}"
    while name in taken:
        name += "_"
    _passed_functions[name] = function
    return name


def is_importable(function: Callable[..., Any]) -> bool:
    """Return whether another process of the same script could import the function by name."""
    module, _, name = name_function(function).partition(":")
    return getattr(sys.modules.get(module), name, None) is function


def short_name(name: str) -> str:
    """Strip the folders from FILE.py:NAME, since detectors and reports are shared with others."""
    source, _, function = name.rpartition(":")
    return f"{Path(source).name}:{function}"


def load_function(name: str) -> Callable[..., Any]:
    """Return the function that FILE.py:NAME or package.module:NAME refers to."""
    if name in _passed_functions:
        return _passed_functions[name]
    source, _, function = name.rpartition(":")
    if not (source and function):
        raise PadlabError(
            f"'{name}' does not name a function. Write it as FILE.py:NAME or package.module:NAME.",
            "bad_function",
        )
    module = _module(source)
    try:
        found: Callable[..., Any] = operator.attrgetter(function)(module)
    except AttributeError:
        raise PadlabError(
            f"{source} defines no '{function}'. Check the name.", "bad_function"
        ) from None
    if not callable(found):
        raise PadlabError(
            f"'{name}' is a {type(found).__name__}, which cannot be called. Name a function.",
            "bad_function",
        )
    return found


def load_for_training(name: str) -> Callable[..., Any]:
    """Return the named function for one training to use.

    An object in the user's file, such as GroupDRO's loss, may change as it is used. Each training
    gets its own copy, so that a study's cell does not depend on those before it.
    """
    function = load_function(name)
    if name not in _passed_functions:
        with suppress(TypeError):  # An object that holds an open file or a lock has no copy.
            return copy.deepcopy(function)
    return function


def keywords_of(function: Callable[..., Any]) -> set[str]:
    """Return the parameter names of a function, or of a PyTorch module's `forward` method."""
    return set(inspect.signature(getattr(function, "forward", function)).parameters)


def source_digest(name: str) -> str:
    """Return the SHA-256 of the file that defines the named function."""
    return file_digest(Path(inspect.getfile(_module(name.rpartition(":")[0]))))


def imports_digest(name: str) -> str | None:
    """Return a digest of the user's other files that the function's file imports, if it has any."""
    module = _module(name.rpartition(":")[0])
    digests = sorted(map(file_digest, _imported_by(module)))
    return bytes_digest("".join(digests).encode()) if digests else None


def _imported_by(module: ModuleType) -> set[Path]:
    own = Path(inspect.getfile(module)).resolve()
    # The module's own names reveal what it imported with `importlib`, which no statement shows.
    used = map(inspect.getmodule, list(vars(module).values()))
    files = [Path(file) for other in used if (file := getattr(other, "__file__", None))]
    return with_imported_files([own, *files], [own.parent]) - {own}


def function_digest(name: str) -> str:
    """Return a digest that changes when the named function is edited.

    It covers the function's file, the user's other files that it imports, and the numbers and
    words that `functools.partial` fixes. A notebook has no file, so the compiled code counts too.
    """
    function, source = load_function(name), name.rpartition(":")[0]
    values: list[object] = []
    if isinstance(function, partial):
        values += [*function.args, *function.keywords, *function.keywords.values()]
        function = function.func
    if code := getattr(inspect.unwrap(function), "__code__", None):
        values += [code.co_code, *code.co_names, *code.co_consts]
    module = inspect.getmodule(function) if name in _passed_functions else _module(source)
    if module and (own := getattr(module, "__file__", None)) and Path(own).is_file():
        values += sorted(map(file_digest, {Path(own), *_imported_by(module)}))
    # Other objects print differently from one process to the next.
    plain = [value for value in values if isinstance(value, str | bytes | int | float)]
    return bytes_digest(repr(plain).encode())


def _module(source: str) -> ModuleType:
    return _run_file(Path(source).resolve()) if source.endswith(".py") else _import(source)


def _import(source: str) -> ModuleType:
    # The working folder is searched too, as it is by `python -m`.
    with _on_path(Path.cwd()):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if not f"{source}.".startswith(f"{error.name}."):
                raise
            raise PadlabError(
                f"There is no module '{source}'. Check the name, or, if you mean a file, end it "
                "in .py.",
                "bad_function",
            ) from None


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise PadlabError(f"{path} does not exist. Check the path.", "missing_file")
    name = f"padlab_user_{bytes_digest(bytes(path) + path.read_bytes())[:16]}"
    if name not in sys.modules:
        _forget_namesakes(path.parent)
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            with _on_path(path.parent):
                spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _forget_namesakes(folder: Path) -> None:
    """Make Python forget each module from another file's folder that this folder has too.

    Otherwise v2/net.py would be given the `layers` that v1/net.py imported, and not its own.
    """
    _folders_run.add(folder)
    namesakes = [
        other / entry.name
        for other in _folders_run - {folder}
        for entry in folder.iterdir()
        if entry.stem in sys.modules
    ]
    for namesake in namesakes:
        top = sys.modules.get(namesake.stem)
        if str(namesake) in [getattr(top, "__file__", None), *getattr(top, "__path__", ())]:
            for name in [name for name in sys.modules if name.partition(".")[0] == namesake.stem]:
                del sys.modules[name]


@contextmanager
def _on_path(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def names_function(detector: object) -> bool:
    """Return whether `detector` is a function or FILE.py:NAME, rather than a padlab detector."""
    return callable(detector) or ".py:" in str(detector)
