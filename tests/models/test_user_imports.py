import sys

import pytest

from padlab.support.user_code import function_digest, imports_digest, load_function
from padlab.support.user_imports import with_imported_files


@pytest.fixture(autouse=True)
def forget_own_modules():
    yield
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


PROJECT = {
    "net.py": "import json, numpy, padlab\nfrom own_widths import WIDTH\nimport own_parts.head\n"
    "from own_loose import block\ndef build(): return WIDTH",
    "own_widths.py": "import own_deeper\nWIDTH = 8",
    "own_deeper.py": "import own_widths",
    "own_parts/__init__.py": "",
    "own_parts/head.py": "from . import neck\nfrom .inner.stem import *",
    "own_parts/neck.py": "",
    "own_parts/inner/stem.py": "from ..base import X",
    "own_parts/base.py": "X = 1",
    "own_parts/unused.py": "",
    "own_loose/block.py": "",
    "own_unused.py": "",
}


def test_the_files_found_are_those_that_python_runs(tmp_path):
    write(tmp_path, PROJECT)
    load_function(f"{tmp_path}/net.py:build")
    run = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
    expected = {path for path in tmp_path.rglob("*.py") if str(path) in run}
    assert len(expected) == len(PROJECT) - 2
    assert with_imported_files([tmp_path / "net.py"], [tmp_path]) == expected


@pytest.mark.parametrize("digest", [imports_digest, function_digest])
@pytest.mark.parametrize(
    "statement",
    [
        "from own_far import WIDTH",
        "def later():\n    import own_far",
        "import importlib\nfar = importlib.import_module('own_far')",
    ],
)
def test_an_edit_elsewhere_on_the_path_is_noticed(tmp_path, monkeypatch, statement, digest):
    write(tmp_path, {"a/net.py": f"{statement}\ndef build(): pass", "lib/own_far.py": "WIDTH = 8"})
    monkeypatch.syspath_prepend(tmp_path / "lib")
    before = digest(f"{tmp_path}/a/net.py:build")
    assert digest(f"{tmp_path}/a/net.py:build") == before
    write(tmp_path, {"lib/own_far.py": "WIDTH = 9"})
    assert digest(f"{tmp_path}/a/net.py:build") != before


@pytest.mark.parametrize("module", ["own_layers", "own_parts/layers"])
def test_two_copies_of_a_project_each_use_their_own_modules(tmp_path, module):
    net = f"from {module.replace('/', '.')} import WIDTH\ndef build(): return WIDTH"
    for width in (1, 2):
        write(tmp_path / f"v{width}", {"net.py": net, f"{module}.py": f"WIDTH = {width}"})
    built = [load_function(f"{tmp_path}/v{width}/net.py:build")() for width in (1, 2, 1)]
    assert built == [1, 2, 1]
