"""Comparing the live labels of new captures with what the starting detector says of them.

An attack that is labelled live teaches a detector to accept such attacks. Its score cannot tell it
from a live capture that the detector gets wrong, so the score decides how much the capture may do:

- A capture that is clearly called an attack is left out. It trains nothing and sets no threshold.
- A capture that is narrowly rejected is doubted. It is learnt, but its weight is limited here, and
  its pull on the threshold is limited in `lowering.py`.

A wrong attack label can only make a detector stricter, so attack labels are always learnt.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from padlab.metrics.rates import Mask, Scores
from padlab.report.wording import counted
from padlab.runtime.spec import Threshold
from padlab.support.advice import CodedWarning
from padlab.support.errors import Code, PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import DIGEST
from padlab.tables.labels import ATTACK, BONA_FIDE

FEWEST_OF_A_CLASS = 10
"""Each class needs this many captures to set a threshold between them, or to refit a head."""
_CLEAR_MARGIN = 5.0
"""A capture is clearly called an attack if its log odds are this far below the threshold's.

padlab-face puts 2 of 813 live captures that low, and 92% of 624 attacks.
"""
_LEAST_SHARE_FOR_CAMERA_SHIFT = 0.75
"""When this share of the live captures scores low, the cause is the camera, not a few labels."""
_MOST_NAMES = 20


@dataclass(frozen=True)
class LabelReview:
    """What the starting detector makes of the live labels. A label belongs to a whole file."""

    start: Threshold
    checked: bool
    """Whether the user has said that the live labels are right."""
    left_out: pl.DataFrame
    """The live rows that must train nothing and set no threshold."""
    rejected: pl.DataFrame
    """The other live rows of the files in which the starting detector rejects something."""
    low: int
    live: int
    """The number of live recordings that are used, of which `low` score below the baseline."""
    attacks: int

    @property
    def camera_is_cause(self) -> bool:
        return self.live > 1 and self.low >= _LEAST_SHARE_FOR_CAMERA_SHIFT * self.live

    @property
    def is_measured(self) -> bool:
        """Whether the low scores are explained, and enough attacks show what a fall costs."""
        return self.attacks >= FEWEST_OF_A_CLASS and (self.checked or self.camera_is_cause)

    @property
    def doubted(self) -> pl.DataFrame:
        """The live rows whose weight in training must be limited."""
        return self.rejected.clear() if self.checked or self.is_measured else self.rejected

    @property
    def left_out_warnings(self) -> list[str]:
        fact = "are clearly called attacks by the starting detector, so they train nothing and set"
        return about_files(self.left_out, f"{fact} no threshold", "labels_left_out")

    @property
    def doubted_warnings(self) -> list[str]:
        fact = "are narrowly rejected by the starting detector, so they are learnt with less weight"
        return about_files(self.doubted, fact, "doubtful_labels")


def review_labels(scores: pl.DataFrame, start: Threshold, *, checked: bool) -> LabelReview:
    """Review rows that the starting detector has scored. `start` is that detector's threshold.

    If most live rows would be left out, the rest cannot stand for them, and this raises
    PadlabError.
    """
    live, lowest = scores.filter(label=BONA_FIDE).sort("score"), pl.min("score").over(DIGEST)
    # A strict threshold rejects many live captures, so the margin starts at 0.5 at the highest.
    clear = 0.0 if checked else expit(logit(min(baseline_of(start), 0.5)) - _CLEAR_MARGIN)
    left_out, used = live.filter(lowest < clear), live.filter(lowest >= clear)
    if left_out.height > used.height:
        [message] = about_files(
            left_out,
            "are clearly called attacks by the starting detector. That is most of the live "
            "captures, so nothing was written",
            "doubtful_labels",
        )
        raise PadlabError(message, "doubtful_labels")
    # A video counts once, so that the frames of one bad video do not pass for the whole camera.
    recordings = used.group_by(pl.coalesce("video", "path")).agg(pl.median("score"))["score"]
    return LabelReview(
        start,
        checked,
        left_out,
        rejected=used.filter(lowest < start.value),
        low=int((recordings < baseline_of(start)).sum()),
        live=len(recordings),
        attacks=scores.filter(label=ATTACK).height,
    )


def baseline_of(threshold: Threshold) -> float:
    """Return the value that a fall is measured from, so that small falls cannot add up."""
    return threshold.value if threshold.baseline is None else threshold.baseline


def among(rows: pl.DataFrame) -> pl.Expr:
    """Return an expression that is true for the live rows of the same files as `rows`."""
    return pl.col(DIGEST).is_in(rows[DIGEST].to_list()) & (pl.col("label") == BONA_FIDE)


def with_limited_total(weights: Scores, doubted: Mask, most: float) -> Scores:
    """Scale the weights of the doubted rows down, so that they add up to `most` at the most."""
    return np.where(doubted, weights * most / max(weights[doubted].sum(), most), weights)


def files_of(rows: pl.DataFrame) -> list[str]:
    return rows["path"].unique(maintain_order=True).to_list()


def about_files(rows: pl.DataFrame, fact: str, code: Code, advice: str | None = None) -> list[str]:
    """Return a warning that names the rows' files, or none if there are no rows.

    `fact` completes the sentence "Some captures that are labelled live".
    """
    if not (names := files_of(rows)):
        return []
    fact = f"Some captures that are labelled live {fact} ({counted(len(names), 'file')})"
    advice = advice or (
        "Look at them, and correct the label of any attack. If they are all live, pass "
        f"{option('labels_checked', True)}."
    )
    return [
        CodedWarning(f"{fact}.", code, whole=f"{fact}: {listing(names, _MOST_NAMES)}. {advice}")
    ]
