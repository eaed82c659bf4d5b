"""The words in which detectors accept, reject or fail to answer."""

import re

from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE, label_of
from padlab.tables.values import NO_VALUE

_ACCEPTS = {"pass", "passed", "accept", "accepted", "approved", "granted", "alive", "realface"}
_REJECTS = {"fail", "failed", "reject", "rejected", "declined", "denied", "not_live", "spoofed"}
_REJECTS |= {"spoofface"}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_NO_DECISION_WORDS = {"no_decision", "unknown", "undecided", "undetermined", "inconclusive"}
_NO_DECISION_WORDS |= {"uncertain", "retry", "review", "manual_review", "abstain", "skipped"}
_ALL_CLEAR = {"200", "ok", "no_error", "done", "processed", "complete", "completed", "success"}
_ALL_CLEAR |= {"successful", "succeeded", "(blank)"}
_FAILURE = re.compile(
    r"(?<!no_)error|exception|timeout|timed_out|crash|unavailable|unreadable|corrupt|invalid|unable|could_?not"
    r"|cannot|failed_to|failure|(^|_)(err|fta|ftp|fte)(_|\d|$)|not_(found|detected|processed)"
    r"|no_?(face|finger|response|result|score|answer)|(low|poor|bad)_quality|too_(small|dark|blur)"
)


def is_failure(word: str) -> bool:
    """Return whether a word reports a failure, as `error`, `Timeout` and `FACE_NOT_FOUND` do."""
    return bool(_FAILURE.search(column_name(word)))


def is_blank(word: str) -> bool:
    """Return whether a word stands for an empty cell, as `N/A`, `nan` and `null` do."""
    return word in NO_VALUE or column_name(word) in ("nan", "na", "null", "none")


def is_all_clear(word: str, column: str) -> bool:
    """Return whether a status reports nothing, as `OK` does, or `0` in a column of errors."""
    plain = column_name(word).removesuffix(".0")
    is_no_error = "error" in column and plain in ("0", "no", "false")
    return is_blank(word) or plain in _ALL_CLEAR or is_no_error


def is_non_response(word: str) -> bool:
    return is_blank(word) or column_name(word) in _NO_DECISION_WORDS or is_failure(word)


def decision_score(word: str) -> float | None:
    """Return 1 for a word that accepts, 0 if it rejects, NaN for a non-response, or else None."""
    if is_non_response(word):
        return float("nan")
    if column_name(word) in _ACCEPTS or label_of(word) == BONA_FIDE:
        return 1.0
    return 0.0 if column_name(word) in _REJECTS or label_of(word) == ATTACK else None


def truth_of(word: str) -> bool | None:
    return _TRUTHS.get(column_name(word))


def decision_of_truth(word: str, header: str) -> str | None:
    """Translate a true-or-false cell into a decision, or return None for any other word.

    True means bona fide, unless the header asks the opposite question, as `is_spoof` does.
    """
    if (truth := truth_of(word)) is None:
        return None
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", header)
    denials = sum(own.lower() in ("not", "no", "non", "anti") for own in words)
    asks_for_attack = any(decision_score(own) == 0 for own in words)
    return ATTACK if (truth + asks_for_attack + denials) % 2 == 0 else BONA_FIDE
