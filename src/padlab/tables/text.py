"""The text in a file whose encoding nobody recorded."""

import codecs
from pathlib import Path

import chardet

from padlab.support.errors import PadlabError
from padlab.support.options import option

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{n}" for n in range(1250, 1259)))
_LEAST_CONFIDENCE = 0.001
"""A table is mostly ASCII, so even a right guess has a confidence of only about 0.01."""


def decoded(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The text and its encoding. A stated `encoding` stands in for the usual code pages."""
    content, allowed = path.read_bytes(), (*UNICODE, *([encoding] if encoding else _CODE_PAGES))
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
            f"with {option('encoding')}, such as cp1252 or shift_jis."
        ) from None


def read_text(path: Path) -> str:
    return decoded(path)[0]
