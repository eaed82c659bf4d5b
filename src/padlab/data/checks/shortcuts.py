"""Find shortcuts: properties such as the camera or file size that alone predict the class."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import scipy

from padlab.data.file_facts import FILE_BYTES, FILE_TYPE, HEIGHT, PROBLEM, WIDTH
from padlab.support.advice import CodedWarning
from padlab.tables.columns import ROOT
from padlab.tables.labels import BONA_FIDE
from padlab.tables.sharing import personal_values

_LEAST_ACCURACY = 0.65
# Real attacks are blurred or show moiré, which by itself changes a file's size somewhat.
_LEAST_ACCURACY_OF_BYTES = 0.9
_SIGNIFICANCE = 0.005
_LEAST_CAPTURES_OF_A_VALUE = 3
_SOURCE_COLUMNS = {
    "device": "The camera (device)",
    "camera": "The camera",
    "dataset": "The data set",
}


@dataclass(frozen=True)
class Shortcut:
    """How well the best rule on one property predicts the class."""

    accuracy: float
    """The balanced accuracy, which is the mean over the two classes. Chance is 0.5."""
    example: str
    bona_fide_share: float
    """The share of bona fide captures that `example` describes."""
    attack_share: float

    def __str__(self) -> str:
        return (
            f"{self.accuracy:.0%} balanced accuracy ({self.bona_fide_share:.0%} of bona fide "
            f"captures and {self.attack_share:.0%} of attacks are {self.example})"
        )


def find_shortcuts(table: pl.DataFrame) -> list[str]:
    """Describe each shortcut. Size and type are checked only if the table has file facts."""
    has_facts = PROBLEM in table.columns
    rows = one_per_capture(table.filter(pl.col(PROBLEM).is_null()) if has_facts else table)
    rules = {
        name: shortcut_by_value(rows, pl.col(column))
        for column, name in _SOURCE_COLUMNS.items()
        if column in rows.columns
    }
    columns = {name: column for column, name in _SOURCE_COLUMNS.items()}
    if has_facts:
        rules["Picture size"] = (
            shortcut_by_value(rows, pl.format("{}×{}", WIDTH, HEIGHT))
            or _shortcut_by_cut(rows, pl.col(WIDTH) * pl.col(HEIGHT), "at most {:,.0f} pixels")
            or _shortcut_by_cut(
                rows, pl.col(WIDTH) / pl.col(HEIGHT), "at most {:.2f} as wide as high"
            )
        )
        rules["File type"] = shortcut_by_value(rows, pl.col(FILE_TYPE))
        rules["File size"] = _shortcut_by_cut(
            rows, pl.col(FILE_BYTES), "at most {:,.0f} bytes", _LEAST_ACCURACY_OF_BYTES
        )
    return [
        _warning(name, rule, personal_values(rows, columns[name]) if name in columns else ())
        for name, rule in rules.items()
        if rule
    ]


def _warning(name: str, rule: Shortcut, personal: Container[str]) -> str:
    """Describe a shortcut. A report leaves out its example if that is among `personal`."""
    shown = replace(rule, example="from one source") if rule.example in personal else rule
    fact, whole = (
        f"{name} alone predicts the class with {own}. A detector can learn that shortcut in place "
        "of the attack, which flatters the figures."
        for own in (shown, rule)
    )
    return CodedWarning(fact, "shortcut", whole=whole)


def one_per_capture(table: pl.DataFrame) -> pl.DataFrame:
    """Keep one row of each video, since its frames are not independent evidence."""
    file = pl.format("{}/{}", ROOT, "path")
    capture = pl.coalesce("video", file)
    return table.filter(pl.struct(capture.alias("capture"), "label").is_first_distinct())


def shortcut_by_value(rows: pl.DataFrame, value: pl.Expr) -> Shortcut | None:
    """Predict for each value the class that has it more often. Return None if that is weak."""
    # Rare values are pooled. Each would fit its own few captures perfectly and predict nothing.
    common = pl.len().over("value") >= _LEAST_CAPTURES_OF_A_VALUE
    counts = (
        _cases(rows, value)
        .group_by(pl.when(common).then("value").otherwise(pl.lit("of a rare kind")).alias("value"))
        .agg(live=pl.col("live").sum(), attacks=(~pl.col("live")).sum())
        .sort("value")
    )
    observed = counts["live", "attacks"].to_numpy().astype(float)
    if counts.height < 2 or not observed.sum(axis=0).all():
        return None
    shares = observed / observed.sum(axis=0)
    accuracy = float(shares.max(axis=1).sum() / 2)
    if accuracy < _LEAST_ACCURACY:
        return None
    if scipy.stats.chi2_contingency(observed, correction=False).pvalue > _SIGNIFICANCE:
        return None
    clearest = int(abs(shares[:, 0] - shares[:, 1]).argmax())
    return Shortcut(accuracy, counts["value"][clearest], *shares[clearest])


def _shortcut_by_cut(
    rows: pl.DataFrame, number: pl.Expr, example: str, least: float = _LEAST_ACCURACY
) -> Shortcut | None:
    """Predict one class up to the best cut-off and the other above it, or return None if weak.

    The best cut-off is that of the Kolmogorov-Smirnov statistic.
    """
    cases = _cases(rows, number).sort("value")
    live, attacks = (cases.filter(live=side)["value"].to_numpy() for side in (True, False))
    if min(live.size, attacks.size) < 2:
        return None
    cuts = np.union1d(live, attacks)
    shares = np.array([np.searchsorted(own, cuts, "right") / own.size for own in (live, attacks)])
    best = abs(shares[0] - shares[1]).argmax()
    accuracy = float(1 + np.ptp(shares[:, best])) / 2
    # The test comes last, since scipy.stats takes over a second to import.
    if (
        accuracy < least
        or scipy.stats.ks_2samp(live, attacks, method="asymp").pvalue > _SIGNIFICANCE
    ):
        return None
    return Shortcut(accuracy, example.format(cuts[best]), *shares[:, best])


def _cases(rows: pl.DataFrame, value: pl.Expr) -> pl.DataFrame:
    return rows.select(value=value, live=pl.col("label") == BONA_FIDE).drop_nulls()
