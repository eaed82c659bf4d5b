"""Messages and progress, which go to standard error so that standard output holds only results."""

import logging
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from padlab.support.advice import UNCODED, code_of, labelled

Item = TypeVar("Item")

_LOG_EVERY_SECONDS = 15


log = logging.getLogger("padlab")
"""The library sends all of its messages to this logger. Progress has the level INFO."""


class _StandardError(logging.Handler):
    """Print the messages, unless the program has set up its own logging."""

    def emit(self, record: logging.LogRecord) -> None:
        if not (log.propagate and logging.getLogger().handlers):
            is_coded = isinstance(record.msg, str) and code_of(record.msg) != UNCODED
            text = labelled(record.msg) if is_coded else record.getMessage()
            print(printable(text), file=sys.stderr, flush=True)


log.addHandler(_StandardError())
log.setLevel(log.level or logging.INFO)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Within the block, drop any warning whose text has been logged already."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        is_repeat = record.levelno >= logging.WARNING and record.getMessage() in said
        said.add(record.getMessage())
        return not is_repeat

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def printable(text: str) -> str:
    """Escape control characters, so that text from a user's files cannot control the terminal."""
    if text.isprintable():
        return text
    return "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in text)


def _is_harmless(character: str) -> bool:
    """Allow wide and no-break spaces, joiners and soft hyphens, which many names contain."""
    is_space = unicodedata.category(character) == "Zs"
    return character.isprintable() or is_space or character in "\n\u200c\u200d\xad"


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield the items while showing the time left: a bar on a terminal, plain lines in a log."""
    shown = _bar if sys.stderr.isatty() and log.isEnabledFor(logging.INFO) else _log_lines
    return shown(items, printable(description), total)


def _bar(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    ) as bar:
        yield from bar.track(items, total=total, description=description)


def _log_lines(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    started = logged = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - logged >= _LOG_EVERY_SECONDS and done < total:
            left = timedelta(seconds=round((now - started) / done * (total - done)))
            log.info(f"{description}: {done:,}/{total:,}, {left} left")
            logged = now
    log.info(f"{description}: {total:,} done in {time.monotonic() - started:.0f} s")
