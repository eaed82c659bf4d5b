"""Scoring a table of samples with a user's function, such as a call to a vendor's service."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Unpack

import polars as pl

from padlab.data.captures import require_files
from padlab.data.reading import Reading
from padlab.data.samples import file_of, frame_of
from padlab.data.sources import SampleSource, input_files
from padlab.runtime.fitted import capture_digest
from padlab.scoring.function import (
    DEFAULT_RETRIES,
    DEFAULT_TIMEOUT,
    TIMEOUT,
    Answer,
    Function,
    UserDetector,
    check_timeout,
    failure,
)
from padlab.scoring.journal import Journal
from padlab.scoring.rows import samples_to_score
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.options import option, with_keywords
from padlab.support.outputs import check_file, locked_file
from padlab.support.progress import log, track
from padlab.tables.columns import (
    ANSWERED_AT,
    INSTRUMENT,
    RESULTS,
    ROOT,
    SECONDS,
    attribute_columns,
    visible,
)
from padlab.tables.header import column_name, stands_for
from padlab.tables.write import require_csv_name, write_table

ANSWER_SCHEMA = {
    "score": pl.Float64,
    **dict.fromkeys(("decision", "code", "reason"), pl.String),
    SECONDS: pl.Float64,
    ANSWERED_AT: pl.String,
}
_MOST_FAILURES_IN_A_ROW = 10


@with_keywords
def score_with(
    function: Function | str,
    samples: SampleSource,
    *,
    out: str | os.PathLike[str] | None = None,
    retries: int = DEFAULT_RETRIES,
    timeout: float = DEFAULT_TIMEOUT,
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Make a score table with any detector that a function can call, such as a vendor's service.

    Parameters
    ----------
    function : callable or str
        A function, or its name as "FILE.py:NAME". It is called with the `Path` of one capture at
        a time. It returns a score, a decision, a pair of those, or a dict with any of the keys
        `score`, `decision`, `code` and `reason`. A decision is True (bona fide), False (attack),
        "bona_fide", "attack" or "no_decision". A dict's other keys become columns.
    samples : str, path, DataFrame or Samples
        Anything that `load_samples` takes or returns. Labels are not needed.
    out : str or path, default=None
        The CSV file to write. If it is given, each answer is saved as it arrives, and a call that
        was interrupted resumes where it stopped, unless the function has changed since.
    retries : int, default=3
        How many times to call the function again after it raises an exception. Each wait is twice
        as long as the one before.
    timeout : float, default=300
        How many seconds to wait for one call, which runs on a thread of its own. With 0 there is
        no limit, and the function runs on your thread.
    overwrite : bool, default=False
        Whether to discard the table or the saved answers at `out`, and start again.
    **reading
        The options of `load_samples`.

    Returns
    -------
    polars.DataFrame
        The samples' columns, followed by `score`, `decision`, `code`, `reason`, `seconds` and
        `answered_at`, and then the function's other keys as text. A key whose name is taken gets
        the prefix `answer_`. A capture on which every try raised an exception has the code
        "lab_failure", and one that passed the time limit has "timeout". After 10 such captures
        in a row, the rest are not sent, and get "lab_failure".

    Examples
    --------
    >>> import padlab
    >>> def ask_vendor(path):
    ...     return {"score": 0.9, "decision": "bona_fide"}
    >>> scores = padlab.score_with(ask_vendor, "manifest.csv")
    >>> scores["score", "decision"].row(0)
    (0.9, 'bona_fide')
    """
    check_timeout(timeout)
    loaded = samples_to_score(samples, False, reading)
    rows = loaded.table.to_dicts()
    if any(frame_of(row) is not None for row in rows):
        raise PadlabError(
            "These rows are single frames of videos, but a function can only be given whole "
            "files. List each video once, without a frame number.",
            "unsupported",
        )
    require_files(loaded)
    file = None if out is None else Path(out)
    if file:
        require_csv_name(file)
        # Whether the table may be replaced depends on the journal, which needs the lock.
        check_file(file, overwrite=True, inputs=input_files(loaded.source))
    with locked_file(file) if file else nullcontext():
        detector = UserDetector.of(function, retries, timeout)
        journal = Journal(file, detector) if file else None
        if file and journal:
            check_file(file, overwrite=overwrite or journal.path.exists())
            if overwrite:
                journal.remove()
        # The key includes the file's hash, so a file that has changed since is sent again.
        captures = [f"{row['path']} {capture_digest(file_of(row))}" for row in rows]
        answers = _answers(detector, dict(zip(captures, map(file_of, rows), strict=True)), journal)
        table = _with_answers(loaded.table, [answers[own] for own in captures])
        if file and journal:
            write_table(table, file)
            if not any(answer.failed for answer in answers.values()):
                journal.remove()
    _warn_of_gaps(detector.name, list(answers.values()))
    return table


def _with_answers(samples: pl.DataFrame, answers: Sequence[Answer]) -> pl.DataFrame:
    if ANSWERED_AT not in samples.columns:  # The samples are not an earlier table of answers.
        samples = samples.rename({SECONDS: f"own_{SECONDS}"}, strict=False)
    columns = {name: [getattr(own, name) for own in answers] for name in ANSWER_SCHEMA}
    table = samples.drop(ROOT, *RESULTS, *ANSWER_SCHEMA, strict=False)
    table = table.hstack(pl.DataFrame(columns, ANSWER_SCHEMA))
    for key in dict.fromkeys(key for answer in answers for key in answer.others):
        name = column_name(key) or "answer"
        while name in table.columns or _has_a_meaning(name):
            name = f"answer_{name}"
        cells = [answer.others.get(key) for answer in answers]
        table = table.with_columns(pl.Series(name, cells, pl.String))
    return visible(table)


def _has_a_meaning(name: str) -> bool:
    """Return whether an audit would take a column, such as `user_id`, for the lab's own record."""
    is_attribute = bool(attribute_columns(pl.DataFrame({name: [""]})))
    return not is_attribute or bool(stands_for(name)) or name in (INSTRUMENT, "is_bonafide")


def _warn_of_gaps(name: str, answers: Sequence[Answer]) -> None:
    again = f"score again with the same {option('out')}, which sends only those captures."
    if failures := [own for own in answers if own.failed and own.code != TIMEOUT]:
        log.warning(
            CodedWarning(
                f"{name} failed on {len(failures):,} of {len(answers):,} captures (first: "
                f"{failures[0].reason}). Such failures say nothing about the detector, so an audit "
                f"will refuse the table. Fix the cause and {again}",
                "function_failed",
            )
        )
    if overdue := sum(own.failed and own.code == TIMEOUT for own in answers):
        log.warning(
            CodedWarning(
                f"{name} gave no answer in time for {overdue:,} of {len(answers):,} captures, "
                f"which an audit counts as non-responses. To retry them, raise {option('timeout')} "
                f"and {again}",
                "missing_scores",
            )
        )
    if not any(own.score is not None or own.decision or own.code or own.reason for own in answers):
        log.warning(
            CodedWarning(
                f"{name} returned nothing for every capture, so an audit would count them all as "
                "the detector's non-responses. Check that the function ends with `return`.",
                "missing_scores",
            )
        )


def _answers(
    detector: UserDetector, files: dict[str, Path], journal: Journal | None
) -> dict[str, Answer]:
    earlier = journal.read() if journal else {}
    answers = {capture: earlier[capture] for capture in files if capture in earlier}
    # Captures that failed before go last, so that they cannot hold up the rest again.
    waiting = [capture for capture in files if capture not in answers]
    waiting += [capture for capture, answer in answers.items() if answer.failed]
    if answers:
        log.info(f"Resuming from earlier answers: {len(waiting):,} of {len(files):,} are left.")
    in_a_row = 0
    for capture in track(waiting, "Scoring", len(waiting)):
        with _interrupt_held_back():
            answers[capture] = answer = detector.ask(files[capture])
            if journal:
                journal.add(capture, answer)
        in_a_row = in_a_row + 1 if answer.failed else 0
        if in_a_row == _MOST_FAILURES_IN_A_ROW:
            break
    unsent = failure(f"Not sent, after {_MOST_FAILURES_IN_A_ROW} failures in a row")
    return answers | {capture: unsent for capture in files if capture not in answers}


@contextmanager
def _interrupt_held_back() -> Iterator[None]:
    """Delay a first Ctrl-C until the pending answer is saved. A second Ctrl-C stops at once."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(
        signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.default_int_handler)
    )
    try:
        yield
    finally:
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    if previous is signal.default_int_handler:
        raise KeyboardInterrupt
