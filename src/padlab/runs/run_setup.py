"""Sets a run up: checks its settings, splits its data and fetches its finder before training."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from padlab.auditing.columns import code_groups, parse_by
from padlab.auditing.reading.choosing import require_present
from padlab.auditing.reading.declarations import column_questions
from padlab.auditing.reading.questions import ask
from padlab.auditing.selection import Selection, with_ignored
from padlab.data.checks.findings import checked_split
from padlab.data.file_facts import with_files_examined
from padlab.data.samples import Samples
from padlab.data.splitting.folds import dev_rows
from padlab.data.splitting.splits import Split, SplitRule, fitted_rows, split_samples
from padlab.data.splitting.units import UNIT
from padlab.metrics.requirements import parse_requirements
from padlab.metrics.thresholds import OperatingPoint
from padlab.models.model import Model
from padlab.models.registry import find_model
from padlab.ready import padlab_face
from padlab.runs.finder_notes import with_finder_notes
from padlab.runs.groups import choose_enhancement, find_groups, with_groups
from padlab.runs.settings import RunSettings
from padlab.runs.starting_point import (
    holds_out_attack_type,
    with_starting_point,
    without_padlab_face_captures,
)
from padlab.runs.weighing import with_weighing
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.imaging.preparation import Preparation
from padlab.runtime.spec import FIXED, WITHOUT_ATTACKS, Groups
from padlab.scoring.thresholds import point_of
from padlab.support.devices import chosen_device
from padlab.support.errors import Code, PadlabError, listing
from padlab.support.options import option
from padlab.support.user_code import load_function
from padlab.tables.columns import RESULTS, ROOT, visible_columns
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE, attack_counts, is_bona_fide
from padlab.tables.ranges import in_ranges
from padlab.tables.read import Table
from padlab.training.probe.simulation.attacks import simulated_attacks
from padlab.training.trainers import ignored_settings, trainer_of


@dataclass(frozen=True)
class RunSetup:
    """Everything that is decided about a run before its training starts."""

    settings: RunSettings
    samples: Samples
    model: Model
    preparation: Preparation
    finder: StoredFinder | None
    groups: Groups | None
    unseen_attack_types: tuple[str, ...]
    checks: tuple[Code, ...] = ()
    """The detector's capture checks. They are chosen later, once the rows are cropped."""

    @property
    def limits(self) -> CheckLimits:
        """The detector's limits. An adaptation keeps those of padlab-face."""
        return padlab_face.card().spec.limits if self.model.adapts else CheckLimits()


def set_up_run(settings: RunSettings, given: Samples | Split) -> RunSetup:
    """Return the run's setup, or raise PadlabError if the settings or the data cannot work.

    Samples are split here. A `Split`, such as one that a study made, is used as it is.
    """
    chosen_device()  # A misspelt PADLAB_DEVICE is refused before any slow work.
    samples = given.samples if isinstance(given, Split) else given
    if not isinstance(given, Split):
        settings, samples = with_starting_point(settings, samples)
    model = checked_model(settings)
    parse_by(Table(samples.table.drop(ROOT), samples.name), settings.by)
    groups = find_groups(samples.table, settings)
    enhancement = choose_enhancement(settings, groups)
    if not isinstance(given, Split):
        _require_both_classes(samples.table, samples.name, model, settings, ())
        rule = SplitRule(
            settings.hold_out, settings.no_test, shares=settings.shares, seed=settings.seed
        )
        samples = (
            without_padlab_face_captures(with_files_examined(samples), rule)
            if model.adapts
            else with_files_examined(samples)
        )
        given = checked_split(split_samples(samples, rule))
    samples = with_finder_notes(samples_for(model, given), settings.roi, settings.finder)
    settings, unseen = settings_for(model, settings, given), _unseen_attack_types(given)
    samples = with_weighing(with_groups(samples, groups, settings), settings)
    _require_auditable(samples, settings)
    preparation = _preparation(model, settings).model_copy(update={"enhancement": enhancement})
    return RunSetup(settings, samples, model, preparation, settings.stored_finder(), groups, unseen)


def checked_model(settings: RunSettings) -> Model:
    """Return the model that the settings name, after checking that it can follow them."""
    OperatingPoint.parse(settings.operating_point)
    parse_requirements(settings.require)
    model = find_model(settings.model)
    model.require_options(settings.model_options)
    if idle := ignored_settings(model, settings):
        raise PadlabError(
            f"{option(idle[0])} has no effect on {model.name} ({model.summary}). Drop it, or "
            f"choose another {option('model')}.",
            "unused_option",
        )
    if settings.labels_checked and not model.adapts:
        raise PadlabError(
            f"{option('labels_checked', True)} has no effect on {model.name}, which is trained "
            "from scratch and so takes every label as given. Drop it.",
            "unused_option",
        )
    if settings.augmentation and settings.augment is False:
        raise PadlabError(
            f"{option('no_augment', True)} would turn off your {option('augmentation')}, which "
            "already takes the place of padlab's own. Drop one of them.",
            "conflicting_options",
        )
    for name in filter(None, (settings.loss, settings.augmentation)):
        load_function(name)
    return model


def samples_for(model: Model, split: Split) -> Samples:
    """Return the split's samples, with cross-validation folds if the model refits cheaply."""
    return split.out_of_group() if trainer_of(model).refits_cheaply else split.samples


def settings_for(model: Model, settings: RunSettings, split: Split) -> RunSettings:
    """Return the settings with an operating point that suits the split, unless one was given.

    A split with too few captures for its operating point is refused.
    """
    table = samples_for(model, split).table
    fitted = fitted_rows(table)
    _require_both_classes(fitted, "train and dev", model, settings, _unseen_attack_types(split))
    live_only = bool(is_bona_fide(fitted).all())
    if "operating_point" not in settings.model_fields_set:
        # A few captures from one camera would give a worse threshold than padlab-face's own.
        keeps_threshold = model.adapts and not settings.group_thresholds
        point = FIXED if keeps_threshold else WITHOUT_ATTACKS if live_only else "eer"
        settings = settings.model_copy(update={"operating_point": point})
    advice = (
        "Train, dev and test must not share people, so a run needs at least two people, or three "
        "with a test set. Rows that share a subject, video or picture stay together, and your "
        f"rows form {table[UNIT].n_unique():,} such sets. Add subjects."
    )
    require_enough_captures(
        table, point_of(settings.operating_point), live_only=live_only, advice=advice
    )
    return settings


def require_enough_captures(
    table: pl.DataFrame, point: OperatingPoint | None, *, live_only: bool, advice: str
) -> None:
    """Raise PadlabError if train or dev lacks a class, or dev is too small for the threshold.

    `point` is None if the threshold is fixed in advance and not chosen on dev. `advice` tells
    the user why a class may be missing, and what to do about it.
    """
    dev = dev_rows(table)
    classes = {BONA_FIDE: "bona fide"} | ({} if live_only else {ATTACK: "attack"})
    for name, rows in (("train", table.filter(split="train")), ("dev", dev)):
        for label, word in classes.items():
            if not (rows["label"] == label).any():
                raise PadlabError(
                    f"There are no {word} captures in the {name} split. {advice}",
                    "too_few_captures",
                )
    if point is None:
        return
    if live_only and point.kind != "bpcer":
        raise PadlabError(
            f"The operating point {point} needs real attacks, and train and dev have none. Omit "
            f"{option('operating_point')}, or give a BPCER such as {WITHOUT_ATTACKS}.",
            "too_few_captures",
        )
    point.require_support(dev.filter(label=BONA_FIDE).height, attack_counts(dev))


def _require_both_classes(
    rows: pl.DataFrame, name: str, model: Model, settings: RunSettings, unseen: Sequence[str]
) -> None:
    """Raise PadlabError if a class is missing that the model needs.

    Only padlab-face, or a frozen model that simulates its own attacks, can train without real ones.
    """
    live = is_bona_fide(rows)
    if not live.any():
        raise PadlabError(
            f"There are no bona fide captures in {name}. Training needs them.", "too_few_captures"
        )
    simulates = model.trainer == "probe" and simulated_attacks(settings, unseen, live_only=True)
    if not live.all() or model.adapts or simulates:
        return
    if model.trainer != "probe":
        fix = (
            f"{model.name} needs both classes. To train on live {settings.modality}s alone, drop "
            f"{option('model')}."
        )
    elif settings.augment is False:
        fix = (
            f"To train on live {settings.modality}s alone, against simulated attacks, drop "
            f"{option('no_augment', True)}."
        )
    else:
        fix = (
            f"padlab does not simulate any here, because they could resemble {listing(unseen)}, "
            "which is held out for the test. Add attacks of another type."
        )
    raise PadlabError(f"There are no attack captures in {name}. {fix}", "too_few_captures")


def _unseen_attack_types(split: Split) -> tuple[str, ...]:
    """Return the attack types that a hold-out or a published protocol keeps for the test alone."""
    table = split.samples.table
    if not (holds_out_attack_type(split.hold_out) or split.samples.official_protocol):
        return ()
    seen = attack_counts(fitted_rows(table))
    return tuple(kind for kind in attack_counts(table.filter(split="test")) if kind not in seen)


def _require_auditable(samples: Samples, settings: RunSettings) -> None:
    """Ask about undeclared columns, and refuse too many groups, before any time is spent."""
    table, ignored = samples.table, settings.ignore_columns or ()
    headers = {name: name for name in visible_columns(table)}
    require_present(ignored, headers, "ignore_columns")
    parts = [dev_rows(table), table.filter(split="test")]
    for rows in parts:
        own = Table(rows, samples.name)
        for columns in (["attack_type"], *parse_by(own, settings.by).values()):
            code_groups(own.with_columns(*(in_ranges(rows[name]) for name in columns)), columns)
    tested = (parts[1] if parts[1].height else parts[0]).drop(RESULTS, strict=False)
    test = with_ignored(Table(tested, samples.name, headers=headers), ignored)
    filters = [
        column_name(own.partition("=")[0]) for own in (*settings.hold_out, *settings.data.where)
    ]
    selection = Selection(
        test, None, headers={v: k for k, v in test.headers.items()}, filters=filters
    )
    required = parse_requirements(settings.require)
    ask(samples.name, column_questions(selection, settings.by, required))


def _preparation(model: Model, settings: RunSettings) -> Preparation:
    own = model.prepared(settings.kind, settings.size)
    if settings.roi == "auto":
        boxes = tuple(view.model_copy(update={"shape": "box"}) for view in own.views)
        return own.model_copy(update={"views": boxes}) if settings.stretch else own
    # With no box to crop around, views of one size would be identical, so only the first is kept.
    views = tuple({view.size: view for view in reversed(own.views)}.values())[::-1]
    return own.model_copy(update={"views": views})
