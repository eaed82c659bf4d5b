"""Read captures whose class, split and attributes are given by the names of their folders."""

import functools
import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

import polars as pl

from padlab.data.samples import DataSource, Samples
from padlab.runtime.imaging.decode import IMAGE_SUFFIXES
from padlab.runtime.imaging.video import VIDEO_SUFFIXES
from padlab.support.advice import with_names
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import ROOT, ROW
from padlab.tables.header import column_name
from padlab.tables.labels import (
    ATTACK,
    USUAL_WORDS,
    LabelWords,
    attack_type_of,
    hints_at_bona_fide,
    label_of,
    parse_labels,
    parse_splits,
    split_of,
)
from padlab.tables.names import value_key
from padlab.tables.path_labels import with_folder_levels
from padlab.tables.read import Table

# padlab cannot decode these formats. It lists such files anyway, so that they are reported as
# unreadable rather than silently left out.
_UNREAD_SUFFIXES = (".jp2", ".jxl", ".pgm", ".ppm", ".wsq", ".wmv", ".mpg", ".mpeg")
_CAPTURE_SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, *_UNREAD_SUFFIXES)


def list_captures(root: Path) -> list[str]:
    return list_folder(root)[0]


def list_folder(root: Path) -> tuple[list[str], list[str]]:
    """Return the paths of the images and videos below a folder, and of everything else there.

    The paths are sorted, and relative to the folder. A hidden folder is listed, but not opened.
    """
    found: list[str] = []
    others: list[str] = []

    def visit(folder: str, prefix: str, above: frozenset[tuple[int, int]]) -> None:
        status = os.stat(folder)  # noqa: PTH116 - pathlib doubles the time on large trees
        identity = (status.st_dev, status.st_ino)
        if identity in above:  # This is a link back to a parent folder.
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name == "__MACOSX":
                    others.append(prefix + entry.name)
                elif entry.is_dir():
                    visit(entry.path, f"{prefix}{entry.name}/", above | {identity})
                elif entry.name.lower().endswith(_CAPTURE_SUFFIXES):
                    found.append(prefix + entry.name)
                else:
                    others.append(prefix + entry.name)

    visit(os.fspath(root), "", frozenset())
    try:
        "\n".join(found).encode()
    except UnicodeEncodeError as error:
        name = found[error.object.count("\n", 0, error.start)]
        raise PadlabError(
            f"The name of {root / name} is not UTF-8. Rename the file.", "bad_encoding"
        ) from None
    return sorted(found), sorted(others)


def with_skipped_counted(samples: Samples, others: list[str]) -> Samples:
    """Note how many files were not taken for captures, with their most common endings."""
    if not others:
        return samples
    names = map(posixpath.basename, others)
    kinds = Counter(
        "hidden" if name[0] == "." else posixpath.splitext(name)[1].lower() or "with no ending"
        for name in names
    )
    fact = f"{len(others):,} files are hidden or not named as images or videos, and get no row"
    counts = (f"{count:,} {kind}" for kind, count in kinds.most_common())
    return samples.noted(with_names(fact, counts, 8, code="rows_left_out"))


def read_class_folders(root: Path, paths: list[str], source: DataSource) -> Samples:
    pattern, words = source.path_pattern, source.label_words
    matcher = _compile(pattern) if pattern else None
    notes = []
    if not (matcher and "label" in matcher.groupindex) and (
        others := _implied_attack_folders(paths, words)
    ):
        words = replace(words, attacks=others)
        notes.append(f"The folders {listing(others, 20)} are read as types of attack.")
    rows = [_row(root, path, matcher, pattern, words) for path in paths]
    frame = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    unsplit = frame.filter(pl.col("split").is_null())
    if 0 < unsplit.height < frame.height:
        raise PadlabError(
            f"{root / unsplit['path'][0]} is in no train, dev or test folder, but other files are, "
            "so its split is unknown. Move it into one of those folders.",
            "bad_layout",
        )
    table = Table(frame.with_row_index(ROW, offset=1), str(root))
    if not pattern:  # A pattern says what each level is, and which to pass over.
        table = _with_levels(table, paths, words, source.columns)
    frame = parse_splits(parse_labels(table, words)).frame
    frame = frame.with_columns(pl.lit(str(root.absolute())).alias(ROOT))
    samples = Samples(frame, str(root), (*notes, *table.notes)).with_one_spelling_each()
    return samples.changed(_with_unique_video_names(samples.table))


def _with_levels(
    table: Table, paths: list[str], words: LabelWords, roles: Mapping[str, str] | None = None
) -> Table:
    folder = pl.Series(map(posixpath.dirname, paths))
    parts = {
        own: [part for part in own.split("/") if words.label_of(part) or not _folder_split(part)]
        for own in folder.unique()
    }
    return with_folder_levels(table, folder, parts, words, roles)


def _implied_attack_folders(paths: list[str], words: LabelWords) -> list[str]:
    """Return the folders to read as attack types, if the user named only the bona fide ones.

    They are the other folders at the same depth as the named ones.
    """
    if words.attacks or all(map(label_of, words.bona_fide)):
        return []
    folders = {tuple(path.split("/")[:-1]) for path in paths}
    named = {
        (n, part) for own in folders for n, part in enumerate(own) if words.is_named_live(part)
    }
    depths = {depth for depth, _ in named}
    if len(depths) != 1 or len({value_key(part) for _, part in named}) < len(set(words.bona_fide)):
        return []
    loose = [own for own in folders if not any(map(words.label_of, own))]
    others = {own[depth] for depth in depths for own in loose if len(own) > depth}
    return sorted(name for name in others if not hints_at_bona_fide(name))


def _with_unique_video_names(frame: pl.DataFrame) -> pl.DataFrame:
    """Put the subject in front of any video name that several subjects use, such as `take1`.

    Otherwise all videos of that name would count as one recording.
    """
    reused = pl.n_unique("subject").over("video") > 1
    own = pl.format("{}/{}", "subject", "video")
    return frame.with_columns(video=pl.when(reused).then(own).otherwise("video"))


def source_folder(path: str, attack_type: str | None) -> str:
    """Return a file's folder without its class or type, so `anna/live` is `anna/spoof/wax`."""
    return _without_class_names(posixpath.dirname(path), attack_type or "")


@functools.lru_cache(maxsize=2**16)
def _without_class_names(folder: str, attack_type: str) -> str:
    parts = (part for part in PurePosixPath(folder).parts if not label_of(part))
    return "/".join(part for part in parts if column_name(part) != column_name(attack_type))


def _row(
    root: Path, path: str, matcher: re.Pattern[str] | None, pattern: str | None, words: LabelWords
) -> dict[str, str | None]:
    named: dict[str, str] = {}
    if matcher:
        match = matcher.fullmatch(path)
        if match is None:
            raise PadlabError(
                f"{root / path} does not fit {option('path_pattern')} '{pattern}'. The pattern "
                f"must match the whole path below {root}. Use ** for any number of folders.",
                "bad_layout",
            )
        named = match.groupdict()
    folders = path.split("/")[:-1]
    label = named.get("label") or _folder_label(root, path, folders, words)
    type_of = attack_type_of if "label" in named else words.attack_type_of
    types = [kind for kind in map(type_of, folders) if kind and words.label_of(label) == ATTACK]
    splits = [split for split in map(_folder_split, folders) if split]
    return {
        "path": path,
        "label": label,
        "attack_type": types[-1] if types else None,
        "split": splits[-1] if splits else None,
        **named,
    }


def _folder_label(root: Path, path: str, folders: list[str], words: LabelWords) -> str:
    labels = {label for label in map(words.label_of, folders) if label}
    if len(labels) == 1:
        return labels.pop()
    problem = "both a bona fide and an attack folder" if labels else "no class folder"
    raise PadlabError(
        f"{root / path} is in {problem}. Put each capture under live, real or bona_fide, or under "
        "spoof, fake, attack, print or replay; or name your own class folders with "
        f"{option('bona_fide_label')} and {option('attack_label')}, once for each.",
        "conflicting_labels" if labels else "unknown_label",
    )


def _folder_split(folder: str) -> str | None:
    return split_of(folder.removeprefix("LCC_FASD_"))


def _compile(pattern: str) -> re.Pattern[str]:
    expression = ""
    for token in re.split(r"(\{[^{}]*\}|\*\*/|\*+)", pattern.replace("\\", "/")):
        if token.startswith("{") and token.endswith("}"):
            name = column_name(token[1:-1])
            if not name.isidentifier() or f"<{name}>" in expression or name in ("path", ROOT):
                raise PadlabError(
                    f"{option('path_pattern')}: {token} cannot be a column. Use each name only "
                    f"once, and only letters, digits and underscores. The names path and {ROOT} "
                    "are reserved.",
                    "bad_option",
                )
            expression += f"(?P<{name}>[^/]+?)"
        elif token == "**/":
            expression += "(?:[^/]+/)*"
        elif token.startswith("*"):
            expression += "[^/]*" if token == "*" else ".*"
        else:
            expression += re.escape(token)
    return re.compile(expression, re.IGNORECASE)


def without_class_folders(root: Path, paths: list[str]) -> Samples | None:
    """List the captures as plain files, or return None if every one is in a class folder."""
    labels = [set(map(label_of, path.split("/")[:-1])) - {None} for path in paths]
    if all(labels):
        return None
    if set().union(*labels) <= {label_of(root.absolute().name)}:
        return list_files(root, paths)
    note = f"No labels were read: {root / paths[labels.index(set())]} is in no class folder."
    return Samples(_files(root, paths), "captures", (note,))


def list_files(folder: Path, paths: list[str]) -> Samples:
    """List files below `folder` as samples, and label them if its own name is a class.

    Folders further up are not considered, since their names may mean something else.
    """
    frame, name = _files(folder, paths), folder.absolute().name
    if (label := label_of(name)) is None:
        return Samples(frame, "captures")
    note = f"Captures in '{name}' are labelled {label}."
    table = Table(frame.with_columns(label=pl.lit(label)), str(folder), (note,))
    table = _with_levels(table, [f"{name}/{path}" for path in paths], USUAL_WORDS)
    return Samples(table.frame, "captures", table.notes)


def _files(folder: Path, paths: list[str]) -> pl.DataFrame:
    files = [(folder / path).as_posix() for path in paths]
    return pl.DataFrame({"path": files, ROOT: str(Path.cwd())})
