"""The warning that a detector was fitted on the captures that a page reports on."""

from collections.abc import Iterator

import polars as pl

from padlab.support.advice import CodedWarning
from padlab.tables.columns import FITTED, FITTED_PERSON


def fitting_warnings(captures: pl.DataFrame) -> Iterator[str]:
    """Yield the warnings for a score table that has one row for each capture."""
    if fitted := captures[FITTED].is_in(["train", "dev"]).sum():
        yield (
            CodedWarning(
                f"The detector was fitted on {fitted:,} of these captures, so they are not a fair "
                "test.",
                "trained_on_test",
            )
        )
    if people := (captures[FITTED] == FITTED_PERSON).sum():
        yield (
            CodedWarning(
                f"The detector was fitted on the people in {people:,} of these captures, so it "
                "may do worse on new people.",
                "trained_on_test",
            )
        )
