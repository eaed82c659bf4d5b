"""From a study file, the data and the command's flags to a plan. Nothing is written here."""

import fnmatch
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

import padlab
from padlab.data.datasets.known import recognise
from padlab.data.leaks import check_for_run
from padlab.data.manifest import require_files
from padlab.data.samples import ROOT, Samples, with_digests, with_frames
from padlab.data.sources import DataSource, load_samples
from padlab.errors import PadlabError, listing
from padlab.files import bytes_digest, file_digest
from padlab.metrics.thresholds import OperatingPoint
from padlab.models.registry import find_model
from padlab.runs.plan import require_enough
from padlab.runs.settings import RunSettings
from padlab.studies.plan import Cell, Side, SplitFacts, StudyPlan, cell_name
from padlab.studies.splits import MadeSplit, make_splits, spell_borrowed
from padlab.studies.study_file import DEPENDENCY, OnDataSet, Settings, Study, check_settings
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.read import ROW
from padlab.tables.values import find_column, value_key

MOST_CELLS = 10_000


@dataclass(frozen=True)
class Choices:
    """What the command line changes. An empty list keeps all that the study lists."""

    models: Sequence[str] = ()
    splits: Sequence[str] = ()
    variants: Sequence[str] = ()
    seeds: Sequence[int] = ()
    group: str | None = None
    hold_out: Sequence[str] = ()
    borrow: Mapping[str, str] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    plan: StudyPlan
    samples: Mapping[str, Samples]
    """For each split, the sample table with its `split` column."""


def build_grid(study: Study, source: DataSource, choices: Choices) -> Grid:
    check_settings(choices.settings, "The command line")
    wanted = study.with_needs(_narrowed(study.models, choices.models, "--model"))
    models = [name for name in study.in_order() if name in wanted]
    variants = _narrowed(study.variants, choices.variants, "--variant")
    seeds = list(dict.fromkeys(choices.seeds or study.seeds))
    data_set = recognise(source.paths[0]) if len(source.paths) == 1 else None
    on = study.on.get(data_set or "", OnDataSet())
    splits, group, borrowed = _make_splits(study, source, choices, on)
    count = len(models) * len(splits) * len(variants) * len(seeds)
    if count > MOST_CELLS:
        raise PadlabError(f"The study has {count:,} cells; the limit is {MOST_CELLS:,}. Narrow it.")

    common = ({"group_column": group, "by": [group]} if group else {}, study.settings, on.settings)
    digests = {split.name: _digest(split.samples.table) for split in splits}
    cells: dict[str, Cell] = {}
    notes: dict[str, None] = {}
    for seed, variant, split, model in itertools.product(seeds, variants, splits, models):
        entry = study.models[model]
        if entry.first_split_only and split is not splits[0]:
            continue
        needs = {need: cell_name(split.name, need, variant, seed) for need in entry.needs}
        if entry.export:
            settings = cells[needs[entry.export]].settings.model_copy(update=entry.settings)
        else:
            own = ({"model": model}, entry.settings, study.variants[variant], choices.settings)
            merged = _merged((*common, *own, {"data": source, "seed": seed}))
            settings = _for_these_groups(RunSettings.model_validate(merged), split.samples, notes)
            _require_needs(settings, needs)
        identity = _identity(settings, digests[split.name], [cells[n] for n in needs.values()])
        cell = Cell(
            model=model,
            label=entry.label or model,
            split=split.name,
            variant=variant,
            settings=settings,
            needs=needs,
            export=entry.export,
            first_split_only=entry.first_split_only,
            identity=identity,
        )
        cells[cell.name] = cell
    _require_runnable(cells.values(), splits)
    plan = StudyPlan(
        title=study.title,
        report=study.report,
        data=splits[0].samples.name,
        data_set=data_set,
        synthetic=any(split.samples.synthetic for split in splits),
        group=group,
        borrowed=borrowed,
        notes=tuple(notes),
        splits={split.name: _facts(split, group) for split in splits},
        cells=tuple(cells.values()),
    )
    return Grid(plan, {split.name: split.samples for split in splits})


def _narrowed(names: Iterable[str], patterns: Sequence[str], option: str) -> list[str]:
    names = list(names)
    matches = [fnmatch.filter(names, pattern.lower()) for pattern in patterns]
    for pattern, matched in zip(patterns, matches, strict=True):
        if not matched:
            raise PadlabError(f"{option} {pattern}: the study has {listing(names, 30)}.")
    return [name for name in names if not patterns or any(name in found for found in matches)]


def _make_splits(
    study: Study, source: DataSource, choices: Choices, on: OnDataSet
) -> tuple[list[MadeSplit], str | None, dict[str, str]]:
    asked = dict(study.splits)
    if choices.hold_out:
        changes = {"each": None, "hold_out": tuple(choices.hold_out)}
        asked = {"held-out": next(iter(asked.values())).model_copy(update=changes)}
    group, borrowed = choices.group or study.group, {}
    if group is None and study.report != "general":
        raise PadlabError(f"The {study.report} report needs a column of groups. Pass --group.")
    loaded: dict[str | None, Samples] = {}
    made: list[MadeSplit] = []
    for name, split in asked.items():
        usual = None if split.hold_out or split.each else on.protocol
        protocol = source.protocol or split.protocol or usual
        if protocol not in loaded:
            samples = load_samples(source.model_copy(update={"protocol": protocol}))
            group = group and find_column(samples.table, group, "--group")
            require_files(samples)
            loaded[protocol] = with_digests(with_frames(samples, source.frames))
        if choices.borrow and group and split.each == "train-on":
            borrowed = spell_borrowed(loaded[protocol].table, group, choices.borrow)
        made += make_splits(name, split, loaded[protocol], group, borrowed)
    if choices.borrow and not borrowed:
        raise PadlabError('--borrow is for a split with each = "train-on". Drop it.')
    names = [split.name for split in made]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise PadlabError(f"Two of the study's splits are named '{repeated[0]}'. Keep one.")
    kept = _narrowed(names, choices.splits, "--split")
    return [split for split in made if split.name in kept], group, borrowed


def _merged(layers: Iterable[Mapping[str, object]]) -> Settings:
    """Later layers win. Tables such as `model_options` are merged key by key."""
    merged: Settings = {}
    for key, value in itertools.chain.from_iterable(layer.items() for layer in layers):
        merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    return merged


def _for_these_groups(
    settings: RunSettings, samples: Samples, notes: dict[str, None]
) -> RunSettings:
    """The paper enhances AF one way and all others another, which with no AF is one way for all."""
    if settings.enhance != "by-group" or settings.group_contrasts:
        return settings
    column = find_column(samples.table, settings.group_column, "group_column")
    if "af" in {value_key(value) for value in samples.table[column].drop_nulls().unique()}:
        return settings
    note = (
        f"No {column} is AF and no group_contrasts are set, so where enhancement is by group, "
        "every capture gets the same CLAHE and gamma."
    )
    notes[note] = None
    return settings.model_copy(update={"enhance": "clahe"})


def _require_needs(settings: RunSettings, needs: Mapping[str, str]) -> None:
    for option, value in settings.model_options.items():
        if value.startswith(DEPENDENCY) and value.removeprefix(DEPENDENCY) not in needs:
            raise PadlabError(
                f"Move {option} = '{value}' into the table of the model that needs it."
            )


def _require_runnable(cells: Iterable[Cell], splits: Sequence[MadeSplit]) -> None:
    """Refuse now what would fail in a cell hours later."""
    points: dict[str, set[str]] = {split.name: set() for split in splits}
    for cell in cells:
        find_model(cell.settings.model).require_options(cell.settings.model_options)
        points[cell.split].add(cell.settings.operating_point)
    for split in splits:
        try:
            check_for_run(split.samples)
            for point in sorted(points[split.name]):
                require_enough(split.samples.table, OperatingPoint.parse(point))
            if split.samples.table.filter(split="test").is_empty():
                raise PadlabError("No subject is left to test on. Add subjects.")
        except PadlabError as error:
            raise PadlabError(f"The split '{split.name}': {error}") from None


def _digest(table: pl.DataFrame) -> str:
    """Of every label, attribute, side and file content, but not of where the data is kept."""
    rows = table.drop(ROOT, ROW, strict=False)
    return bytes_digest(rows.select(sorted(rows.columns)).write_csv().encode())[:16]


def _identity(settings: RunSettings, data: str, needs: Sequence[Cell]) -> dict[str, str]:
    chosen = settings.model_dump(mode="json", exclude={"data"}, exclude_none=True)
    identity = {key: json.dumps(value, sort_keys=True) for key, value in chosen.items()}
    for cell in needs:
        recorded = json.dumps(cell.identity, sort_keys=True)
        identity[f"the {cell.model} cell"] = bytes_digest(recorded.encode())[:16]
    starts = find_model(settings.model).starting_runs
    named = {"finder": settings.finder} | {key: settings.model_options.get(key) for key in starts}
    for option, value in named.items():
        if value and Path(value).exists():
            identity[f"the files of {option}"] = _files_digest(Path(value))
    return {"padlab": padlab.__version__, "the data or its split": data, **identity}


def _files_digest(path: Path) -> str:
    """Of a file, or of the weights and graphs in a run or finder folder."""
    weights = (file for file in path.rglob("*") if file.suffix in (".safetensors", ".onnx"))
    found = sorted(weights) if path.is_dir() else [path]
    return bytes_digest("".join(file_digest(file) for file in found).encode())[:16]


def _facts(split: MadeSplit, group: str | None) -> SplitFacts:
    table = split.samples.table
    sides = {}
    for side in ("train", "dev", "test", "unused"):
        rows = table.filter(split=side)
        sides[side] = Side(
            bona_fide=rows.filter(label=BONA_FIDE).height,
            attacks=rows.filter(label=ATTACK).height,
            subjects=rows["subject"].drop_nulls().n_unique() if "subject" in rows.columns else 0,
        )
    seen = table.filter(pl.col("split").is_in(["train", "dev"]))
    kinds = seen.filter(label=ATTACK)["attack_type"].fill_null(ATTACK)
    return SplitFacts(
        sides=sides,
        trained_on=split.trained_on,
        seen_groups=tuple(seen[group].drop_nulls().unique().sort()) if group else (),
        seen_attack_types=tuple(kinds.unique().sort()),
        notes=split.samples.notes,
    )
