"""Split samples into train, dev and test, so that no person is on two sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.copies.groups import SCENE
from padlab.data.samples import Samples
from padlab.data.splitting.folds import with_folds
from padlab.data.splitting.people import kept_apart_note, people_warning
from padlab.data.splitting.stratified import class_strata, stratified_group_split
from padlab.data.splitting.units import UNIT, find_units
from padlab.metrics.rates import Mask
from padlab.support.advice import UNCODED, CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import FOLD, is_given
from padlab.tables.labels import is_bona_fide
from padlab.tables.sharing import personal_columns
from padlab.tables.values import rows_with

Shares: TypeAlias = tuple[float, float, float]
DEFAULT_SHARES: Shares = (0.6, 0.2, 0.2)

_Sides: TypeAlias = NDArray[np.str_]


@dataclass(frozen=True)
class SplitRule:
    hold_out: Sequence[str] = ()
    """COLUMN=VALUE conditions. Train and dev never see a row that meets one."""
    no_test: bool = False
    test_seen: bool = False
    """Whether to test new subjects of the trained-on values too, besides what is held out."""
    stratify_by: str | None = None
    """Each value of this column gets its share of every side, if it has enough subjects."""
    shares: Shares = DEFAULT_SHARES
    seed: int = 0


@dataclass(frozen=True)
class Split:
    """A finished split. No code that receives one moves a row to another side."""

    samples: Samples
    """The samples, with the unit column and with `split` set to train, dev, test or unused."""
    dev_is_given: bool
    seed: int
    hold_out: Sequence[str] = ()

    def out_of_group(self) -> Samples:
        """Return the samples with cross-validation folds in place of a small dev that padlab drew.

        This is for models that are cheap to refit.
        """
        return self.samples if self.dev_is_given else with_folds(self.samples, self.seed)

    def fitted_on(self, rows: pl.Expr, note: str) -> "Split":
        """Return a split in which the train and dev rows outside `rows` are marked as unused."""
        side = pl.when(rows | (pl.col("split") == "test")).then("split").otherwise(pl.lit("unused"))
        narrowed = self.samples.changed(self.samples.table.with_columns(side.alias("split")), note)
        return replace(self, samples=replace(narrowed, official_protocol=None))


def split_samples(samples: Samples, rule: SplitRule) -> Split:
    """Split the samples. A given split is kept, and only completed or altered as `rule` asks."""
    if rule.hold_out and rule.no_test:
        raise PadlabError(
            f"{option('hold_out')} makes a test set and {option('no_test', True)} makes none. "
            "Drop one of them.",
            "conflicting_options",
        )
    units, by_folder = find_units(samples.table)
    table = samples.table.drop([SCENE] if by_folder else [], strict=False).with_columns(
        pl.Series(UNIT, units),
        pl.lit(None, pl.String).alias(FOLD),  # Drop the folds of an earlier run's samples.csv.
    )
    given, altered = is_given(table, "split"), bool(rule.hold_out or rule.no_test)
    sides = np.array(table["split"].fill_null("train").to_list(), "U6")
    notes = [_given_note(samples, altered=altered)] if given else []
    has_dev = bool((sides == "dev").any())
    if rule.hold_out:
        notes.append(_hold_out(table, sides, rule))
    elif rule.no_test:
        sides[sides == "test"] = "train"
    elif not (sides == "test").any():
        _draw_test(table, sides, sides == "train", rule)
        notes += (
            ["The given split has no test rows, so they are drawn from its train rows."]
            if given
            else []
        )
    if not (sides == "dev").any():
        has_dev = False
        shares = {"train": rule.shares[0], "dev": rule.shares[1]}
        _draw(table, sides, sides == "train", shares, rule)
    table = table.with_columns(pl.Series("split", sides.tolist(), pl.String))
    used = table.filter(pl.col("split") != "unused")
    warning = people_warning(used, by_folder=by_folder)
    if not warning and used[UNIT].n_unique() == used.n_unique([UNIT, "split"]):
        notes.append(kept_apart_note(used))
    official = None if altered else samples.official_protocol
    made = samples.changed(table, *notes)
    made = replace(made, official_protocol=official, people_warning=warning)
    return Split(made, has_dev, rule.seed, rule.hold_out)


def _given_note(samples: Samples, *, altered: bool) -> str:
    protocol = samples.official_protocol
    source = f"a published protocol ({protocol})" if protocol else "the one given with the data"
    return (
        f"The split starts from {source}, and alters it."
        if altered
        else f"The split follows {source}."
    )


def _draw(
    table: pl.DataFrame, sides: _Sides, pool: Mask, shares: Mapping[str, float], rule: SplitRule
) -> None:
    """Share the pool's rows out among the named sides."""
    rows = table.filter(pool)
    wanted = rows["label"].n_unique() * sum(share > 0 for share in shares.values())
    # A scene may be a whole recording or one stray frame, so shares then count rows, not units.
    by_rows = SCENE in rows.columns and not rows[SCENE].has_nulls()
    # Stratifying by small groups can leave a side without a class. If so, try again without the
    # groups, since the classes matter more.
    for within in dict.fromkeys([rule.stratify_by, None]):
        parts = stratified_group_split(
            rows[UNIT].to_numpy(),
            class_strata(rows, within),
            list(shares.values()),
            rule.seed,
            by_rows=by_rows,
        )
        if len(set(zip(parts, rows["label"], strict=True))) == wanted:
            break
    sides[pool] = np.array(list(shares))[parts]


def _draw_test(table: pl.DataFrame, sides: _Sides, pool: Mask, rule: SplitRule) -> None:
    """Draw the test rows from the pool, and the dev rows too if there are none yet."""
    train, dev, test = rule.shares
    dev = 0.0 if (sides == "dev").any() else dev
    _draw(table, sides, pool, {"train": train, "test": test, "dev": dev}, rule)


def _hold_out(table: pl.DataFrame, sides: _Sides, rule: SplitRule) -> str:
    """Make the held-out rows the test set, changing `sides`, and return a note for the report.

    Subjects are split first, so that no tested person is also trained on under another value.
    """
    usable, was_test, named = sides != "unused", sides == "test", " or ".join(rule.hold_out)
    matches = [rows_with(table, typed, option("hold_out"))[1].to_numpy() for typed in rule.hold_out]
    held, units = np.logical_or.reduce(matches) & usable, table[UNIT].to_numpy()
    # A held-out attack type is tested together with the test subjects' bona fide captures.
    bona_fide = is_bona_fide(table) & usable
    testable = usable if rule.test_seen else held if (held & bona_fide).any() else held | bona_fide
    can_test, must_test = np.isin(units, units[testable]), ~np.isin(units, units[usable & ~held])
    either = can_test & ~must_test & usable
    drawn = sides.copy()
    if rule.test_seen and not was_test.any():
        _draw_test(table, sides, either & (sides == "train"), rule)
        drawn = sides.copy()
    elif not was_test.any():
        _draw(table, drawn, either, {"train": sum(rule.shares[:2]), "test": rule.shares[2]}, rule)
    in_test = can_test & (must_test | (drawn == "test"))
    sides[held | was_test] = "unused"
    sides[in_test] = np.where(testable[in_test], "test", "unused")
    if not (held & (sides == "test")).any():
        raise PadlabError(
            f"No test subject has {named}: too few subjects have it to test some and train on "
            "the others. Add subjects, or hold out another value.",
            "too_few_subjects",
        )
    note = ", which train and dev never see."
    if rule.test_seen:
        note += " It also has new subjects of the other values."
    unused = (sides == "unused") & usable
    if spanning := int((unused & ~was_test).sum()):
        note += f" Keeping each subject on one side leaves {spanning:,} rows unused."
    if given := int((unused & was_test).sum()):
        note += (
            f" {given:,} rows of the given test split are unused. To use them, drop that split "
            "with --protocol none."
        )
    columns = [rows_with(table, typed, option("hold_out"))[0] for typed in rule.hold_out]
    shown = "what was held out" if personal_columns(table.filter(held), columns) else named
    return CodedWarning(
        f"The test set is {shown}{note}", UNCODED, whole=f"The test set is {named}{note}"
    )


def fitted_rows(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col("split").is_in(["train", "dev"]))
