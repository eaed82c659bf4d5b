"""Builds a study's design from its file, the data and the command line. It writes nothing."""

import fnmatch
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from padlab.data.checks.counts import split_sizes
from padlab.data.checks.findings import checked_split
from padlab.data.datasets.known import recognise
from padlab.data.file_facts import with_files_examined
from padlab.data.samples import DataSource, Samples
from padlab.data.sources import load_samples
from padlab.data.splitting.splits import Shares, Split, fitted_rows
from padlab.data.weights import groups_of
from padlab.models.registry import find_model
from padlab.runs.run_setup import checked_model, samples_for, settings_for
from padlab.runs.settings import RunSettings
from padlab.studies.design import Cell, SplitFacts, StudyDesign, cell_name
from padlab.studies.extra_models import with_extra_models
from padlab.studies.identity import cell_identity, data_digest
from padlab.studies.splits import MadeSplit, make_splits, resolve_borrowed
from padlab.studies.study_file import (
    OnDataSet,
    Settings,
    SplitEntry,
    Study,
    check_settings,
    referred_models,
)
from padlab.studies.untrained import require_unseen
from padlab.support.advice import code_of, fact_of, facts
from padlab.support.errors import PadlabError, listing
from padlab.tables.labels import attack_counts
from padlab.tables.names import value_key
from padlab.tables.values import find_column
from padlab.training.trainers import RECIPE, ignored_settings

MOST_CELLS = 10_000
_OR_ADD = ", or add a model from `padlab models`, timm:NAME or your own as FILE.py:FUNCTION"


@dataclass(frozen=True)
class Choices:
    """What the command line changes in a study. An empty list keeps all that the study lists."""

    models: Sequence[str] = ()
    """Patterns that choose among the study's models, and the names of models to add to it."""
    model_options: Mapping[str, str] = field(default_factory=dict)
    """The options of the added models, as they were typed."""
    splits: Sequence[str] = ()
    variants: Sequence[str] = ()
    seeds: Sequence[int] = ()
    group: str | None = None
    hold_out: Sequence[str] = ()
    borrow: Mapping[str, str] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    """A study's design, with the data of each of its splits."""

    design: StudyDesign
    splits: Mapping[str, Split]
    shares: Mapping[str, Shares]


def build_grid(study: Study, source: DataSource, choices: Choices) -> Grid:
    check_settings(choices.settings, "The command line")
    study, patterns = with_extra_models(study, choices.models, choices.model_options)
    wanted = study.with_needs(_matching(study.models, patterns, "--model"))
    models = [name for name in study.in_order() if name in wanted]
    variants = _matching(study.variants, choices.variants, "--variant")
    variants = [v for v in variants if choices.variants or v not in study.optional_variants]
    seeds = list(dict.fromkeys(choices.seeds or study.seeds))
    data_set = recognise(source.paths[0]) if len(source.paths) == 1 else None
    on = study.on.get(data_set or "", OnDataSet())
    splits, group, borrowed = _make_splits(study, source, choices, on)
    count = len(models) * len(splits) * len(variants) * len(seeds)
    if count > MOST_CELLS:
        raise PadlabError(
            f"The study has {count:,} cells (models × splits × variants × seeds), and the limit "
            f"is {MOST_CELLS:,}. Run fewer with --model, --split, --variant or --seed.",
            "too_large",
        )

    common = ({"group_column": group, "by": [group]} if group else {}, study.settings, on.settings)
    digests = {made.name: data_digest(made.split.samples.table) for made in splits}
    cells: dict[str, Cell] = {}
    notes: dict[str, None] = {}
    followed: set[str] = set()
    for seed, variant, made, model in itertools.product(seeds, variants, splits, models):
        entry = study.models[model]
        if entry.first_split_only and made is not splits[0]:
            continue
        needs = {need: cell_name(made.name, need, variant, seed) for need in entry.needs}
        own = ({"model": model}, entry.settings, study.variants[variant], choices.settings)
        merged = _merged((*common, *own, {"data": source, "seed": seed}))
        if study.group and merged.get("balance") == study.group:
            merged["balance"] = merged["group_column"]  # --group may name another column.
        if entry.export:
            settings = cells[needs[entry.export]].settings.model_copy(update=entry.settings)
        elif entry.detector:
            kept = ("data", "seed", "by", "model")
            settings = RunSettings(**{key: merged[key] for key in kept if key in merged})
        else:
            settings = _for_this_model(merged, entry.settings, study.variants[variant], notes)
            followed |= settings.model_fields_set - set(() if _is_fine_tuned(settings) else RECIPE)
            settings = _for_these_groups(settings, made.split.samples, notes)
            _require_needs(settings, needs)
        needed = [cells[name] for name in needs.values()]
        identity = cell_identity(settings, digests[made.name], needed, entry.detector)
        cell = Cell(
            model=model,
            label=entry.label or model,
            split=made.name,
            variant=variant,
            settings=settings,
            needs=needs,
            export=entry.export,
            detector=entry.detector,
            first_split_only=entry.first_split_only,
            identity=identity,
        )
        cells[cell.name] = cell
    # A setting under [settings] may be meant for a model that --model leaves out, so those
    # settings are checked only when all the models run.
    shared = (*choices.settings, *(() if patterns else study.settings))
    if idle := [key for key in shared if key not in followed]:
        raise PadlabError(
            f"No model of this study takes the setting '{idle[0]}', so it would have no effect. "
            "Drop it, or put it under [models.NAME] if it is meant for one model.",
            "unused_option",
        )
    splits = [_runnable(made, cells.values()) for made in splits]
    design = StudyDesign(
        title=study.title,
        report=study.report,
        data=splits[0].split.samples.name,
        data_set=data_set,
        synthetic=any(made.split.samples.synthetic for made in splits),
        group=group,
        borrowed=borrowed,
        notes=tuple(notes),
        splits={made.name: _facts(made, group, cells.values()) for made in splits},
        cells=tuple(cells.values()),
    )
    return Grid(design, {s.name: s.split for s in splits}, {s.name: s.shares for s in splits})


def _matching(names: Iterable[str], patterns: Sequence[str], option: str) -> list[str]:
    """Return the names that match any of the option's patterns, or all if it has no pattern."""
    names = list(names)
    matches = [fnmatch.filter(names, pattern.lower()) for pattern in patterns]
    for pattern, matched in zip(patterns, matches, strict=True):
        if not matched:
            raise PadlabError(
                f"{option} {pattern} matches nothing: the study has {listing(names, 30)}. Choose "
                f"among those{_OR_ADD if option == '--model' else ''}.",
                "unknown_name",
            )
    return [name for name in names if not patterns or any(name in found for found in matches)]


def _make_splits(
    study: Study, source: DataSource, choices: Choices, on: OnDataSet
) -> tuple[list[MadeSplit], str | None, dict[str, str]]:
    asked = dict(study.splits)
    if choices.hold_out:
        changes = {"each": None, "folds": (), "hold_out": tuple(choices.hold_out)}
        asked = {"held-out": next(iter(asked.values())).model_copy(update=changes)}
    group, borrowed = choices.group or study.group, {}
    if group is None and study.report in ("face-fairness", "finger-devices"):
        raise PadlabError(
            f"The {study.report} report needs a column of groups. Pass --group.", "missing_option"
        )
    loaded: dict[str | None, Samples] = {}
    made: list[MadeSplit] = []
    for name, split, fold_of in _with_folds(asked, source):
        usual = None if split.hold_out or split.each else on.protocol
        protocol = source.protocol or split.protocol or usual
        if protocol not in loaded:
            reading: dict[str, Any] = source.model_dump(exclude={"paths"}) | {"protocol": protocol}
            samples = load_samples(source.paths, **reading)
            group = group and find_column(samples.table, group, "--group")
            loaded[protocol] = with_files_examined(samples)
        if choices.borrow and group and split.each == "train-on":
            borrowed = resolve_borrowed(loaded[protocol].table, group, choices.borrow)
        own = make_splits(name, split, loaded[protocol], group, borrowed)
        made += [replace(one, fold_of=fold_of, shares=split.shares) for one in own]
    if choices.borrow and not borrowed:
        raise PadlabError(
            '--borrow is for a split with each = "train-on", and this study has none. Drop the '
            "option.",
            "unused_option",
        )
    names = [split.name for split in made]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise PadlabError(
            f"Two of the study's splits are named '{repeated[0]}'. Rename or remove one of them.",
            "repeated_name",
        )
    kept = _matching(names, choices.splits, "--split")
    return [split for split in made if split.name in kept], group, borrowed


def _with_folds(
    entries: Mapping[str, SplitEntry], source: DataSource
) -> list[tuple[str, SplitEntry, str | None]]:
    """Expand each entry that has `folds` into one entry for each fold.

    Each result is a split's name, its entry, and the name of the entry that it is a fold of.
    """
    found: list[tuple[str, SplitEntry, str | None]] = []
    for name, entry in entries.items():
        for fold in entry.folds:
            found.append((f"protocol-{fold}", entry.model_copy(update={"protocol": fold}), name))
        found += [] if entry.folds else [(name, entry, None)]
    if source.protocol and len({entry.protocol for _, entry, _ in found} - {None}) > 1:
        raise PadlabError(
            "--protocol would replace the several protocols that this study compares. Drop it, "
            "and choose among them with --split.",
            "conflicting_options",
        )
    return found


def _merged(layers: Iterable[Mapping[str, object]]) -> Settings:
    """Merge layers of settings, where later ones win. `model_options` and such merge by key."""
    merged: Settings = {}
    for key, value in itertools.chain.from_iterable(layer.items() for layer in layers):
        merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    return merged


def _is_fine_tuned(settings: RunSettings) -> bool:
    return find_model(settings.model).trainer == "finetune"


def _for_this_model(
    merged: Settings, own: Settings, variant: Settings, notes: dict[str, None]
) -> RunSettings:
    """Return a cell's settings, without the shared ones that its model does not take.

    The settings in the model's own table, `own`, are never dropped, so a wrong one is refused
    later. The shared training recipe is for fine-tuned networks alone. A few epochs or a low
    learning rate may suit them, but would weaken the lbp baseline that they are compared with.
    """
    settings = RunSettings.model_validate(merged)
    model = find_model(settings.model)
    if model.adapts:
        raise PadlabError(
            "A study trains from scratch, so it cannot start from padlab-face. Use the model "
            "clip, which is the same network, or test padlab-face as it is with detector = "
            '"padlab-face".',
            "bad_study",
        )
    idle = [key for key in ignored_settings(model, settings) if key not in own]
    if not _is_fine_tuned(settings):
        named = own | variant
        merged = merged | {key: named[key] for key in RECIPE if key in named}
        idle = list(dict.fromkeys([*(k for k in RECIPE if k in merged and k not in named), *idle]))
    if idle:
        notes[f"The study's settings of {listing(idle, 12)} do not apply to {model.name}."] = None
    return RunSettings.model_validate({k: v for k, v in merged.items() if k not in idle})


def _for_these_groups(
    settings: RunSettings, samples: Samples, notes: dict[str, None]
) -> RunSettings:
    """Return the settings adjusted to the groups that the split has, and note any change.

    With one group in train, there is nothing to balance. The face paper enhances the group AF one
    way and all other groups another, so data without AF gets one enhancement throughout.
    """
    if (
        settings.balance
        and groups_of(samples.table.filter(split="train"), settings.balance, "balance").n_unique()
        < 2
    ):
        note = f"A split trains on only one {settings.balance}, so there is nothing to balance."
        notes[note] = None
        settings = settings.model_copy(update={"balance": None})
    if settings.enhance != "by-group" or settings.group_contrasts:
        return settings
    column = find_column(samples.table, settings.group_column, "group_column")
    if "af" in {value_key(value) for value in samples.table[column].drop_nulls().unique()}:
        return settings
    note = (
        f"No {column} is AF, the one group with built-in enhancement settings, and no "
        "group_contrasts are set. Cells that enhance by group therefore give every capture the "
        "same CLAHE and gamma."
    )
    notes[note] = None
    return settings.model_copy(update={"enhance": "clahe"})


def _require_needs(settings: RunSettings, needs: Mapping[str, str]) -> None:
    for option, model in referred_models(settings.model_options).items():
        if model not in needs:
            raise PadlabError(
                "A model option can refer to another model only under [models.NAME]. Move "
                f"{option} = '@{model}' into the table of the model that needs it.",
                "bad_study",
            )


def _runnable(made: MadeSplit, cells: Iterable[Cell]) -> MadeSplit:
    """Return the checked split, refusing now whatever would make a cell fail hours later."""
    own = [cell for cell in cells if cell.split == made.name]
    needs = {
        (checked_model(c.settings).trainer, c.settings.operating_point): c for c in own if c.trains
    }
    try:
        split = checked_split(made.split)
        for cell in needs.values():
            settings_for(find_model(cell.settings.model), cell.settings, split)
        if split.samples.table.filter(split="test").is_empty():
            raise PadlabError("No subject is left to test on. Add subjects.", "too_few_subjects")
        for folder in {cell.detector for cell in own if cell.detector}:
            require_unseen(folder, split)
    except PadlabError as error:
        raise PadlabError(f"The split '{made.name}' cannot be used. {error}", error.code) from None
    return replace(made, split=split)


def _fitted_on_dev(made: MadeSplit, cells: Iterable[Cell]) -> tuple[str, ...]:
    """Return the labels of the models that train on this split's dev as well as on its train."""
    models = {c.label: c.settings.model for c in cells if c.split == made.name and not c.detector}
    return tuple(
        label
        for label, model in models.items()
        if samples_for(find_model(model), made.split).table.filter(split="dev").is_empty()
    )


def _facts(made: MadeSplit, group: str | None, cells: Iterable[Cell]) -> SplitFacts:
    table = made.split.samples.table
    seen = fitted_rows(table)
    return SplitFacts(
        sides=split_sizes(table),
        trained_on=made.trained_on,
        seen_groups=tuple(seen[group].drop_nulls().unique().sort()) if group else (),
        seen_attack_types=tuple(attack_counts(seen)),
        notes=tuple(facts(made.split.samples.notes)),
        people_warning=fact_of(made.split.samples.people_warning or "") or None,
        people_warning_code=code_of(made.split.samples.people_warning or ""),
        held_out=made.held_out,
        fold_of=made.fold_of,
        fitted_on_dev=_fitted_on_dev(made, cells),
    )
