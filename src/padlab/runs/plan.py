"""Everything that can be checked or fetched before training starts."""

from dataclasses import dataclass

import polars as pl

from padlab.auditing.columns import code_groups, parse_by
from padlab.data.captures import identified
from padlab.data.checks.findings import checked_split
from padlab.data.samples import Samples
from padlab.data.splitting.folds import dev_rows
from padlab.data.splitting.splits import Split, SplitRule, split_samples
from padlab.data.splitting.units import UNIT
from padlab.detector.spec import Groups
from padlab.errors import PadlabError
from padlab.imaging.finders import StoredFinder
from padlab.imaging.preparation import Preparation
from padlab.metrics.thresholds import OperatingPoint
from padlab.models.model import Model
from padlab.models.registry import find_model
from padlab.models.user_code import load_function
from padlab.runs.finder_notes import with_finder_notes
from padlab.runs.groups import choose_enhancement, find_groups, with_groups
from padlab.runs.settings import RunSettings
from padlab.tables.columns import ROOT
from padlab.tables.labels import ATTACK, BONA_FIDE, attack_counts
from padlab.tables.read import Table
from padlab.training.trainers import idle_settings, trainer_of


@dataclass(frozen=True)
class RunPlan:
    settings: RunSettings
    samples: Samples
    model: Model
    preparation: Preparation
    finder: StoredFinder | None
    groups: Groups | None


def make_plan(settings: RunSettings, given: Samples | Split) -> RunPlan:
    """A split that is given is taken as it is."""
    model = checked_model(settings)
    samples = given.samples if isinstance(given, Split) else given
    parse_by(Table(samples.table.drop(ROOT), samples.name), settings.by)
    groups = find_groups(samples.table, settings)
    enhancement = choose_enhancement(settings, groups)
    if not isinstance(given, Split):
        _require_both_classes(samples.table, samples.name, "Training needs both classes.")
        rule = SplitRule(
            settings.hold_out, settings.no_test, shares=settings.shares, seed=settings.seed
        )
        given = checked_split(split_samples(identified(samples), rule))
    samples = with_finder_notes(samples_for(model, given), settings.roi, settings.finder)
    require_enough(samples.table, OperatingPoint.parse(settings.operating_point))
    samples = with_groups(samples, groups, settings)
    _require_auditable(samples, settings.by)
    preparation = _preparation(model, settings).model_copy(update={"enhancement": enhancement})
    return RunPlan(settings, samples, model, preparation, settings.stored_finder(), groups)


def checked_model(settings: RunSettings) -> Model:
    OperatingPoint.parse(settings.operating_point)
    model = find_model(settings.model)
    model.require_options(settings.model_options)
    if idle := idle_settings(model, settings):
        option = f"--{idle[0]}".replace("_", "-")
        raise PadlabError(
            f"{option} has no effect on {model.name} ({model.summary}). Drop it, or choose another "
            "--model."
        )
    if settings.loss:
        load_function(settings.loss)
    return model


def samples_for(model: Model, split: Split) -> Samples:
    return split.out_of_group() if trainer_of(model).refits_cheaply else split.samples


def require_enough(table: pl.DataFrame, point: OperatingPoint) -> None:
    mend = (
        "Train, dev and test each need both classes, from people of their own. Rows that share a "
        f"subject, video or file stay together, and these form {table[UNIT].n_unique():,} such "
        "sets. Add subjects, or give a split column."
    )
    _require_both_classes(table.filter(pl.col("split") == "train"), "the train split", mend)
    dev = dev_rows(table)
    _require_both_classes(dev, "the dev split", mend)
    point.require_support(dev.filter(label=BONA_FIDE).height, attack_counts(dev))


def _require_both_classes(table: pl.DataFrame, name: str, mend: str) -> None:
    for label, word in ((BONA_FIDE, "bona fide"), (ATTACK, "attack")):
        if not (table["label"] == label).any():
            raise PadlabError(f"There are no {word} captures in {name}. {mend}")


def _require_auditable(samples: Samples, by: tuple[str, ...]) -> None:
    """The audit limits the number of groups, and it comes after the training."""
    for rows in (dev_rows(samples.table), samples.table.filter(split="test")):
        table = Table(rows, samples.name)
        for columns in (["attack_type"], *parse_by(table, by).values()):
            code_groups(table, columns)


def _preparation(model: Model, settings: RunSettings) -> Preparation:
    own = model.prepared(settings.modality, settings.size)
    if settings.roi == "auto":
        return own
    # Of a whole image, views of one size would all be the same picture.
    views = tuple({view.size: view for view in reversed(own.views)}.values())[::-1]
    return own.model_copy(update={"views": views})
