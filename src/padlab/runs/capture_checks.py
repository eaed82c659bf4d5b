"""Chooses a detector's capture checks by how its training captures fare on them."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from padlab.runs.run_setup import RunSetup
from padlab.runtime.checking.checks import CHECKS, possible_checks
from padlab.support.advice import CodedWarning
from padlab.support.errors import Code, listing
from padlab.support.progress import log
from padlab.tables.columns import DIGEST
from padlab.tables.labels import is_bona_fide
from padlab.training.cache import CropCache

_BONA_FIDE_SHARE, _ATTACK_SHARE = 0.05, 0.2
"""A check is turned off if more than this share of the class fails it.

The limit for attacks is higher, because they fail checks more often, and a failing attack says
nothing about how a live person looks under the same conditions.
"""
_MIN_FAILING_CAPTURES = 3


def with_checks(
    setup: RunSetup, rows: pl.DataFrame, cache: CropCache, unusable: int
) -> tuple[RunSetup, pl.DataFrame]:
    """Return the setup with its capture checks chosen, and the rows that pass those checks.

    `rows` are the train and dev rows that gave a crop, and `unusable` counts those that gave none.
    """
    if not setup.settings.capture_checks:
        return setup, rows
    failed = [cache.failed_checks(row) for row in rows.iter_rows(named=True)]
    common = common_failures(rows, failed)
    finds_faces = setup.finder is not None and setup.finder.kind == "yunet"
    possible = possible_checks(finds_faces=finds_faces, is_padlab_face=setup.model.adapts)
    checks = tuple(check for check in possible if check not in common)
    declined = pl.Series(
        [next((c for c in own if c in checks), None) for own in failed], dtype=pl.String
    )
    if common:
        note = CodedWarning(
            "Many train and dev captures fail some capture checks. The detector has those checks "
            f"turned off, so it judges such captures: {listing(common, len(common))}.",
            "checks_off",
        )
        log.warning(note)
        setup = replace(setup, samples=setup.samples.noted(note))
    if declined.count():
        others = f", and {unusable:,} could not be read or cropped" if unusable else ""
        # The report does not repeat this count. Its own also has the captures declined when scored.
        log.warning(
            CodedWarning(
                f"Before scoring, capture checks decline {declined.count():,} of "
                f"{rows.height + unusable:,} train and dev captures (most often "
                f"{declined.drop_nulls().mode().sort()[0]}){others}.",
                "captures_declined",
            )
        )
    return replace(setup, checks=checks), rows.filter(declined.is_null())


def common_failures(rows: pl.DataFrame, failed: Sequence[Sequence[Code]]) -> list[Code]:
    """Return the checks that too large a share of either class fails.

    `failed` lists, for each row, the checks that it fails.
    """
    table = rows.select(
        live=is_bona_fide(rows),
        capture=pl.coalesce("video", DIGEST),
        failed=pl.Series(list(map(list, failed)), dtype=pl.List(pl.String)),
    )
    classes = (table.filter("live"), _BONA_FIDE_SHARE), (table.filter(live=False), _ATTACK_SHARE)
    return [c for c in CHECKS if any(_is_common(c, own, share) for own, share in classes)]


def _is_common(check: Code, rows: pl.DataFrame, share: float) -> bool:
    """Return whether more than `share` of the rows fail the check.

    One or two failing pictures or videos count only if they make up most of the class.
    """
    failing = rows.filter(pl.col("failed").list.contains(check))
    several = failing["capture"].n_unique() >= _MIN_FAILING_CAPTURES
    return failing.height > (share if several else 0.5) * rows.height
