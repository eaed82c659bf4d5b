"""Reading labels, attack types and other columns from the folder names in a table's paths."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import polars as pl

from padlab.support.advice import CodedWarning, with_names
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.header import column_name
from padlab.tables.labels import BONA_FIDE, LabelWords, split_of
from padlab.tables.names import value_key
from padlab.tables.read import Table

LEVEL = "folder_"
"""A level of folders that has no role is a column, named with this word and a number."""


def with_path_labels(table: Table, named: LabelWords) -> Table:
    """Add `label`, and what the other folders say, if any path lies in a class folder."""
    if "label" in table.frame.columns or "path" not in table.frame.columns:
        return table
    folder = table.frame["path"].str.replace_all("\\", "/", literal=True).str.replace("[^/]*$", "")
    parts = {name: name.split("/") for name in folder.drop_nulls().unique()}
    # A folder above the whole set, such as /data/spoof, says nothing about one capture.
    levels = zip(*parts.values(), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    if any(named.label_of(part) for own in parts.values() for part in own[shared:]):
        parts = {name: own[shared:] for name, own in parts.items()}
    classes = {name: [part for part in own if named.label_of(part)] for name, own in parts.items()}
    if not any(classes.values()):
        return table

    def label(words: list[str]) -> str | None:
        return words[-1] if len(set(map(named.label_of, words))) == 1 else None

    labels = _column(folder, {name: label(words) for name, words in classes.items()})
    table.refuse(
        labels.is_null(),
        "path",
        "is in no class folder, such as live or spoof, or in one of each class, and there is no "
        f"column 'label'. Add that column, or name the folders with {option('bona_fide_label')} "
        f"and {option('attack_label')}.",
        "unknown_label",
    )
    splits = {name: next(filter(None, map(split_of, own)), None) for name, own in parts.items()}
    if "split" not in table.frame.columns and all(splits.values()) and len({*splits.values()}) > 1:
        table = table.with_columns(_column(folder, splits).alias("split"))
    return with_folder_levels(table.with_columns(labels.alias("label")), folder, parts, named)


def _column(folder: pl.Series, values: Mapping[str, str | None]) -> pl.Series:
    return folder.replace_strict(values, default=None, return_dtype=pl.String)


def with_folder_levels(
    table: Table,
    folder: pl.Series,
    parts: Mapping[str, Sequence[str]],
    named: LabelWords,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Keep each level of folders that names no class or split, as the attack type or a column.

    `folder` holds each row's folder, and `parts` the levels of each, one of which names a class.
    The columns are `folder_1`, `folder_2` and so on. `roles` maps padlab's names to those. It is
    None where the user cannot give roles, as for a table, whose columns were already renamed.
    """
    types, others = _levels(parts, named)
    found = (_column(folder, level) for level in others)
    # A level says nothing new if every row has the same name there, or if a column repeats it.
    telling = (own for own in found if own.n_unique() > 1 and not any(map(own.equals, table.frame)))
    levels = {f"{LEVEL}{number}": own for number, own in enumerate(telling, start=1)}
    for role, name in (roles or {}).items():
        if column_name(name) not in levels or column_name(role) in ("path", "label", "split"):
            raise PadlabError(
                f"{option('columns', {role: name})} does not fit {table.name}, which is a folder. "
                "There it names a level that has no role yet "
                f"({listing(levels) or 'this one has none'}), as any column but path, label or "
                f"split. Leave it out, or use {option('path_pattern')}.",
                "unknown_name",
            )
        levels[column_name(role)] = levels.pop(column_name(name))
    notes = [
        _no_role(name, own, can_rename=roles is not None)
        for name, own in levels.items()
        if name.startswith(LEVEL)
    ]
    if unusual := sorted({kind for kind in types.values() if not named.label_of(kind)}):
        notes.append(
            with_names(
                "The folders of attacks are read as their types", unusual, 20, code="folder_roles"
            )
        )
    table = table.with_columns(*(own.alias(name) for name, own in levels.items()))
    stated = pl.selectors.by_name("attack_type", require_all=False)
    table = table.with_columns(pl.coalesce(stated, _column(folder, types)).alias("attack_type"))
    return replace(table, notes=(*table.notes, *notes))


def _no_role(name: str, level: pl.Series, *, can_rename: bool) -> str:
    renames = (option("columns", {role: name}) for role in ("attack_type", "subject"))
    advice = f"pass {' or '.join(renames)}" if can_rename else "add a column attack_type or subject"
    return CodedWarning(
        f"A level of folders has no role, and is kept as the column {name}.",
        "folder_roles",
        f"It holds {listing(level.drop_nulls().unique().sort(), 3)}. If those are types of attack "
        f"or people, {advice}.",
    )


def _levels(
    parts: Mapping[str, Sequence[str]], named: LabelWords
) -> tuple[dict[str, str], list[dict[str, str]]]:
    """Return each folder's attack type, and for each other level, each folder's name there.

    Levels are counted from the top, and again from the class folder. The level below a folder such
    as `spoof` is the type if it holds a known type such as `replay`, or if bona fide captures have
    one level less. A name that bona fide captures have too, such as a person's, is never a type.
    """
    types: dict[str, str] = {}
    above, below, live = {}, {}, []
    holds_known_type = False
    for folder, names in parts.items():
        own = [name for name in names if name and (named.label_of(name) or not split_of(name))]
        kinds = [named.attack_type_of(name) for name in own]
        start = next(n for n, name in enumerate(own) if named.label_of(name))
        typed = max((n for n, kind in enumerate(kinds) if kind), default=start)
        if kind := kinds[typed]:
            types[folder] = kind
        holds_known_type |= typed == start + 1
        above[folder] = own[:start]
        below[folder] = [
            name
            for n, name in enumerate(own)
            if n >= start and n != typed and (kinds[n] or not named.label_of(name))
        ]
        if named.label_of(own[start]) == BONA_FIDE:
            live.append(folder)
    untyped = [folder for folder in below.keys() - {*types, *live} if below[folder]]
    live_depth = max((len(below[folder]) for folder in live), default=None)
    deeper = live_depth is not None and all(len(below[own]) > live_depth for own in untyped)
    live_names = {value_key(name) for folder in live for name in below[folder]}
    if (holds_known_type or deeper) and live_names.isdisjoint(
        value_key(below[folder][0]) for folder in untyped
    ):
        types |= {folder: below[folder].pop(0) for folder in untyped}
    levels: dict[tuple[int, int], dict[str, str]] = defaultdict(dict)
    for side, folders in enumerate((above, below)):
        for folder, own in folders.items():
            for depth, name in enumerate(own):
                levels[side, depth][folder] = name
    return types, [levels[place] for place in sorted(levels)]
