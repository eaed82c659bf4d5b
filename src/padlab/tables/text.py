"""Decoding text files whose encoding is not known."""

import codecs
from pathlib import Path

from padlab.support.errors import PadlabError
from padlab.support.options import option

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{n}" for n in range(1250, 1259)))
_LEAST_CONFIDENCE = 0.001
"""A table is mostly ASCII, so chardet gives even a right guess a confidence of only about 0.01."""


def as_utf8(path: Path, encoding: str | None = None) -> tuple[bytes, str]:
    """Return the file's text as UTF-8 bytes, and the name of its original encoding.

    A stated `encoding` replaces the guess among legacy code pages. Unicode is still recognised.
    """
    content = path.read_bytes()
    # Most large tables are ASCII, and need no conversion. UTF-16 would have zero bytes.
    if content.isascii() and b"\0" not in content[:4]:
        return content, "ascii"
    text, found = _decoded(content, path, encoding)
    return text.encode(), found


def _decoded(content: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    import chardet  # It is slow to import.

    allowed = (*UNICODE, *([encoding] if encoding else _CODE_PAGES))
    try:
        if encoding and codecs.lookup(encoding).name.startswith("utf-32"):
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        found = chardet.detect(
            content,
            max_bytes=len(content) + 1,
            include_encodings=allowed,
            no_match_encoding=allowed[-1],
        )
        name = (found["encoding"] or "utf-8").lower()
        if found["confidence"] < _LEAST_CONFIDENCE and name not in UNICODE and not encoding:
            raise ValueError("it is not UTF-8, and holds too little text to tell its encoding")
        return content.decode(name), name
    except (ValueError, LookupError) as error:
        raise PadlabError(
            f"{path} cannot be read as text ({error}). Save it as UTF-8, or state its encoding "
            f"with {option('encoding')}, such as cp1252 or shift_jis.",
            "bad_encoding",
        ) from None


def read_text(path: Path) -> str:
    return as_utf8(path)[0].decode()
