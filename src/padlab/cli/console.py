"""What differs between terminals: their encoding, and how a command is quoted."""

import codecs
import io
import shlex
import subprocess
import sys

_ASCII_FORMS = {"≈": "~", "→": "->", "±": "+/-", "×": "x", "–": "-", "…": "...", "†": "*"}


def allow_any_text() -> None:
    """Print an ASCII form of any character that the output's encoding lacks.

    A pipe on Windows takes only the characters of its code page.
    """
    codecs.register_error("padlab.spell", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="padlab.spell")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_ASCII_FORMS.get(c) or ascii(c)[1:-1] for c in lacking), error.end


def as_typed(*words: object) -> str:
    """Quote a command, or a part of one, as this system's shell needs it."""
    texts = [str(word) for word in words]
    return subprocess.list2cmdline(texts) if sys.platform == "win32" else shlex.join(texts)
