"""Checking and writing the report folder that `--out` names."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from padlab.report.page import PAGE_NAME
from padlab.support.errors import PadlabError
from padlab.support.files import staged_folder
from padlab.support.outputs import check_file, check_folder

_LISTED_FILE = re.compile(
    r'<meta name="padlab-file" content="((?:plots|tables)/[\w-]+(?:\.compact)?\.\w+)">'
)
_WRITTEN = (PAGE_NAME, "audit.json", "comparison.json", "plots", "tables")


def check_report_output(out: Path, inputs: Iterable[Path | None], *, overwrite: bool) -> None:
    check_folder(out, _WRITTEN, overwrite=overwrite, inputs=filter(None, inputs))


def check_document_output(path: Path, inputs: Iterable[Path | None], *, overwrite: bool) -> None:
    if path.suffix.lower() != ".pdf" or path.is_dir():
        raise PadlabError(
            f"The PDF cannot be written to {path}. Name a file that ends in .pdf.", "bad_output"
        )
    check_file(path, overwrite=overwrite, inputs=filter(None, inputs))


def write_output(out: Path, write: Callable[[Path], object], *, overwrite: bool) -> Path:
    """Write a report whole or not at all. Other files in an existing folder are left alone."""
    check_report_output(out, (), overwrite=overwrite)
    if out.exists():
        with TemporaryDirectory(".partial", ".report.", out) as staging:
            write(Path(staging))
            _move_in(Path(staging), out)
    else:
        with staged_folder(out) as scratch:
            write(scratch)
    return out / PAGE_NAME


def _move_in(staged: Path, out: Path) -> None:
    """Move a staged report into `out`, in place of the old one.

    The new page is moved last, once its plots and tables are in place and the old ones are gone.
    """
    for old in (*listed_files(out), PAGE_NAME):
        (out / old).unlink(missing_ok=True)
    files = [path.relative_to(staged) for path in staged.rglob("*") if path.is_file()]
    for file in sorted(files, key=lambda file: file.name == PAGE_NAME):
        (out / file).parent.mkdir(exist_ok=True)
        (staged / file).replace(out / file)


def listed_files(folder: Path) -> set[str]:
    """Return the files that a folder's report lists as its own. Only those may be deleted."""
    path = folder / PAGE_NAME
    return set(_LISTED_FILE.findall(path.read_text("utf-8", "replace") if path.is_file() else ""))
