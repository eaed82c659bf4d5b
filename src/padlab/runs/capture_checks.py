"""Which capture checks a detector gets, from the captures that it is trained on."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from padlab.runs.plan import RunPlan
from padlab.runtime.checking.checks import CHECKS, possible_checks
from padlab.support.errors import Code, listing
from padlab.support.progress import log
from padlab.tables.columns import DIGEST
from padlab.tables.labels import is_bona_fide
from padlab.training.cache import CropCache

_BONA_FIDE_SHARE, _ATTACK_SHARE = 0.05, 0.2
"""Attacks fail checks more often, and teach nothing about how a live person looks there."""
_FEWEST = 3


def with_checks(
    plan: RunPlan, rows: pl.DataFrame, cache: CropCache, unusable: int
) -> tuple[RunPlan, pl.DataFrame]:
    """The plan with its checks, and those of the cropped train and dev rows that pass them.

    `unusable` counts the further rows that gave no crop.
    """
    if not plan.settings.capture_checks:
        return plan, rows
    failed = [cache.failed_checks(row) for row in rows.iter_rows(named=True)]
    common = common_failures(rows, failed)
    finds_faces = plan.finder is not None and plan.finder.kind == "yunet"
    possible = possible_checks(finds_faces=finds_faces, is_padlab_face=plan.model.adapts)
    checks = tuple(check for check in possible if check not in common)
    declined = pl.Series(
        [next((c for c in own if c in checks), None) for own in failed], dtype=pl.String
    )
    notes = []
    if common:
        notes.append(
            f"Many train and dev captures fail these capture checks, so the detector does without "
            f"them and judges such captures: {listing(common, len(common))}."
        )
    if declined.count():
        others = f", and {unusable:,} give nothing to train on" * bool(unusable)
        notes.append(
            f"{declined.count() + unusable:,} of {rows.height + unusable:,} train and dev captures "
            f"get no decision, so they do not set the threshold: {declined.count():,} fail a "
            f"capture check (mostly: {declined.drop_nulls().mode().sort()[0]}){others}."
        )
    for note in notes:
        log.warning(note)
        plan = replace(plan, samples=plan.samples.noted(note))
    return replace(plan, checks=checks), rows.filter(declined.is_null())


def common_failures(rows: pl.DataFrame, failed: Sequence[Sequence[Code]]) -> list[Code]:
    """The checks that a real share of either class fails. `failed` has each row's."""
    table = rows.select(
        live=is_bona_fide(rows),
        capture=pl.coalesce("video", DIGEST),
        failed=pl.Series(list(map(list, failed)), dtype=pl.List(pl.String)),
    )
    classes = (table.filter("live"), _BONA_FIDE_SHARE), (table.filter(live=False), _ATTACK_SHARE)
    return [c for c in CHECKS if any(_is_common(c, own, share) for own, share in classes)]


def _is_common(check: Code, rows: pl.DataFrame, share: float) -> bool:
    """One or two odd pictures or videos do not make it so, unless they are most of the class."""
    failing = rows.filter(pl.col("failed").list.contains(check))
    several = failing["capture"].n_unique() >= _FEWEST
    return failing.height > (share if several else 0.5) * rows.height
