"""Recognising padlab's columns under their common synonyms, such as `person_id` for `subject`."""

import polars as pl

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.decisions import decision_score
from padlab.tables.header import OTHER_NAMES, stands_for
from padlab.tables.labels import split_of
from padlab.tables.read import Table

_MOST_WORDS = 20


def with_own_names(table: Table) -> Table:
    """Rename `subject_id` to `subject`, and so on, where the table lacks padlab's name."""
    for own in OTHER_NAMES:
        frame = table.frame
        if own in frame.columns:
            continue
        found = [c for c in frame.columns if stands_for(c) == own and _fits(frame[c], own)]
        if len(found) > 1 and own == "path":
            found = [max(found, key=lambda column: frame[column].n_unique())]
        if len(found) > 1 and any(frame[c].n_unique() != frame.n_unique(found) for c in found):
            raise PadlabError(
                f"In {table.name}, each of {listing(found)} could be the {own}. Say which with "
                f"{option('columns', {own: found[0]})}.",
                "ambiguous_column",
            )
        if found:
            table = table.renamed({found[0]: own})
    return table


def _fits(cells: pl.Series, own: str) -> bool:
    """Return whether the cells suit padlab's column `own`.

    Headers such as `set` and `result` have other meanings too, so their values decide.
    """
    if own not in ("split", "decision"):
        return bool(cells.count())
    words = cells.drop_nulls().unique()
    if not 0 < len(words) <= _MOST_WORDS:
        return False
    if own == "decision":
        return all(decision_score(word) is not None for word in words)
    splits = [split_of(word) for word in words]
    return all(splits) or "train" in splits
