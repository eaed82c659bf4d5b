"""The text in a file whose encoding nobody recorded."""

from pathlib import Path

import chardet

from padlab.errors import PadlabError

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{page}" for page in range(1250, 1259))),
)
_JUDGED_BYTES = 2**23


def as_utf8(path: Path, encoding: str | None = None) -> tuple[bytes, tuple[str, ...]]:
    """The text in UTF-8, and a note where its encoding is a guess.

    `encoding` is for a file that is not UTF, so one value serves a command with several files.
    """
    if encoding is not None:
        _require_known(encoding)
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=_JUDGED_BYTES, include_encodings=_ENCODINGS)
    taken, notes = found["encoding"] or "utf-8", []
    if taken == "ascii":
        if content.isascii():
            return content, ()
        taken = encoding or "utf-8"
    elif not taken.lower().startswith("utf"):
        guess = f"{path} is not UTF-8, and was read as {taken}. If names look wrong, state its "
        notes = [] if encoding else [f"{guess}encoding with --encoding."]
        taken = encoding or taken
    try:
        return content.decode(taken).encode(), tuple(notes)
    except UnicodeError:
        raise PadlabError(
            f"{path} is not text in {taken}. Save it as UTF-8 CSV or .xlsx, or state its "
            "encoding with --encoding."
        ) from None


def _require_known(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise PadlabError(f"--encoding '{encoding}' is not known. Give one like cp1252.") from None
