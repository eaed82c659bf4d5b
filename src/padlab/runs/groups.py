"""Contrast enhancement and thresholds that differ by group. Both are off unless asked for."""

import numpy as np
import polars as pl

from padlab.data.checks.shortcuts import one_per_capture, shortcut_by_value
from padlab.data.samples import Samples
from padlab.data.splitting.folds import dev_rows
from padlab.metrics.thresholds import OperatingPoint
from padlab.runs.settings import RunSettings
from padlab.runtime.imaging.enhance import Contrast, Enhancement
from padlab.runtime.spec import Groups
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import PROCESSED_AS
from padlab.tables.labels import BONA_FIDE, attack_counts
from padlab.tables.names import value_key
from padlab.tables.sharing import stands_for_subject
from padlab.tables.values import find_column

_PAPER_CONTRASTS = {"AF": Contrast(clip_limit=2.5, gamma=1.3)}
_EVERYONE_ELSE = "*"


def find_groups(table: pl.DataFrame, settings: RunSettings) -> Groups | None:
    """Return the group column and its values, or None if the run treats all groups alike."""
    if not settings.uses_groups:
        return None
    column = find_column(table, settings.group_column, option("group_column"))
    values = table[column].drop_nulls().unique().sort().to_list()
    if not values:
        raise PadlabError(
            f"{option('group_column')} '{column}' is empty in every row. Name another column.",
            "unsuitable_column",
        )
    classes = table.select(pl.col(column).alias("group"), "label").drop_nulls().unique()
    if classes.height == len(values) and classes["label"].n_unique() > 1:
        raise PadlabError(
            f"No value of {option('group_column')} '{column}' has both bona fide captures and "
            "attacks, so the group would tell the detector the answer. Name another column.",
            "leak",
        )
    if stands_for_subject(table, column):
        raise PadlabError(
            f"{option('group_column')} '{column}' has a value for each person. The detector would "
            "hold them all, and could not judge anyone new. Name a column of larger groups.",
            "unsuitable_column",
        )
    return Groups(column=column, values=tuple(values))


def choose_enhancement(settings: RunSettings, groups: Groups | None) -> Enhancement | None:
    given = dict(settings.group_contrasts)
    usual = given.pop(_EVERYONE_ELSE, Contrast())
    if settings.enhance == "by-group" and groups:
        return Enhancement(contrast=usual, by_group=_group_contrasts(given, groups))
    if given or (settings.group_contrasts and settings.enhance == "none"):
        needed = "by-group" if given else "clahe"
        raise PadlabError(
            f"{option('group_contrasts')} has no effect without {option('enhance', needed)}. Add "
            "that option.",
            "unused_option",
        )
    return Enhancement(contrast=usual) if settings.enhance == "clahe" else None


def _group_contrasts(given: dict[str, Contrast], groups: Groups) -> dict[str, Contrast]:
    spelled = {value_key(value): value for value in groups.values}
    for group in given:
        if value_key(group) not in spelled:
            raise PadlabError(
                f"{option('group_contrasts')} names '{group}', but the column '{groups.column}' "
                f"has only {listing(groups.values)}. Name one of those.",
                "unknown_name",
            )
    contrasts = {
        spelled[value_key(group)]: contrast
        for group, contrast in (*_PAPER_CONTRASTS.items(), *given.items())
        if value_key(group) in spelled
    }
    if not contrasts:
        raise PadlabError(
            f"{option('enhance', 'by-group')} has built-in settings for AF only, the African "
            f"group of the CeFA data set, but the column '{groups.column}' has "
            f"{listing(groups.values)}. Give settings for your groups with "
            f"{option('group_contrasts', {'GROUP': 'CLIP,GAMMA'})}.",
            "missing_option",
        )
    return contrasts


def with_groups(samples: Samples, groups: Groups | None, settings: RunSettings) -> Samples:
    """Return the split samples with a column that says which group each row is processed as."""
    samples = _with_processing_groups(samples, groups, settings.seed)
    if groups is None:
        return samples
    notes: list[str] = []
    tested = samples.table.filter(pl.col("split") != "unused")
    if rule := shortcut_by_value(one_per_capture(tested), pl.col(PROCESSED_AS)):
        notes.append(
            CodedWarning(
                f"'{groups.column}' alone predicts the class with {rule}. Treating its groups "
                "differently lets the detector use that shortcut, so the figures may be too "
                "optimistic.",
                "shortcut",
            )
        )
    if settings.group_thresholds:
        point = OperatingPoint.parse(settings.operating_point)
        notes += _threshold_notes(dev_rows(samples.table), groups, point)
    return samples.noted(*notes)


def _with_processing_groups(samples: Samples, groups: Groups | None, seed: int) -> Samples:
    """Give each row with no group a random one, so that its processing cannot reveal its class."""
    table = samples.table.drop(PROCESSED_AS)
    if groups is None:
        return samples.changed(table)
    names = table.select(pl.coalesce("video", "path"))
    captures = names.to_series().rank("dense").to_numpy()
    processed = table[groups.column].clone()
    random = np.random.default_rng(seed)
    for split in table["split"].unique().sort():
        rows = np.flatnonzero((table["split"] == split) & table[groups.column].is_null())
        if rows.size:
            known = _known_groups(table, groups.column, split)
            distinct, capture_of_row = np.unique(captures[rows], return_inverse=True)
            # Systematic sampling keeps the groups' proportions, however few captures are drawn.
            places = (random.permutation(distinct.size) + random.random()) / distinct.size
            processed.scatter(rows, known.gather((places * len(known)).astype(int)[capture_of_row]))
    missing = table[groups.column].null_count()
    note = (
        f"{missing:,} rows have no {groups.column}. Each of these images or videos is processed "
        "as a group drawn at random, in the proportions that the groups have in its split."
    )
    table = table.with_columns(processed.alias(PROCESSED_AS))
    return samples.changed(table, *([note] if missing else []))


def _known_groups(table: pl.DataFrame, column: str, split: str) -> pl.Series:
    """Return the groups to draw from: those of the split's bona fide rows, where it has any.

    Proportions taken over all splits would differ between the classes within one split.
    """
    known = table.drop_nulls(column)
    pools = (known.filter(split=split, label=BONA_FIDE), known.filter(split=split), known)
    return next(pool for pool in pools if pool.height)[column].sort()


def _threshold_notes(dev: pl.DataFrame, groups: Groups, point: OperatingPoint) -> list[str]:
    without = []
    for group in groups.values:
        own = dev.filter(pl.col(PROCESSED_AS) == group)
        if own["label"].n_unique() < 2:
            without.append(group)
            continue
        try:
            point.require_support(own.filter(label=BONA_FIDE).height, attack_counts(own))
        except PadlabError as error:
            raise PadlabError(
                f"{option('group_thresholds')} cannot set a threshold for {groups.column} "
                f"{group}: {error}",
                error.code,
            ) from None
    if len(without) == len(groups.values):
        raise PadlabError(
            f"{option('group_thresholds')} cannot set any threshold, because no value of "
            f"'{groups.column}' has both bona fide captures and attacks in dev. Add subjects, or "
            "drop the option.",
            "too_few_captures",
        )
    note = CodedWarning(
        f"The dev set lacks bona fide captures or attacks for {groups.column} {listing(without)}, "
        "so the overall threshold applies there.",
        "shared_threshold",
    )
    return [note] if without else []
