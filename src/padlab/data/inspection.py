"""Produce the text that `padlab inspect` prints, and the files that it saves."""

from collections.abc import Callable, Iterator
from pathlib import Path

from padlab.data.captures import with_frames
from padlab.data.checks.counts import attribute_counts, split_counts
from padlab.data.checks.findings import Findings, examine, rows_in_use
from padlab.data.file_facts import unreadable_files, with_file_facts
from padlab.data.manifest import save_manifest
from padlab.data.samples import Samples
from padlab.data.sources import input_files
from padlab.support.errors import PadlabError
from padlab.support.outputs import check_file
from padlab.support.terminal import terminal_table
from padlab.tables.columns import is_given
from padlab.tables.write import require_csv_name, write_table


def inspection(
    samples: Samples,
    *,
    quick: bool = False,
    manifest: Path | None = None,
    unreadable: Path | None = None,
    overwrite: bool = False,
    describe: Callable[[Samples], Samples] | None = None,
) -> Iterator[str]:
    """Yield each paragraph when it is ready, so the counts appear before the slow checks."""
    if quick and unreadable:
        raise PadlabError(
            "--unreadable needs the files decoded, and --quick skips that. Drop one.",
            "conflicting_options",
        )
    if manifest and unreadable and manifest.resolve() == unreadable.resolve():
        raise PadlabError(
            "--manifest and --unreadable name the same file. Give each its own.",
            "conflicting_options",
        )
    for path in filter(None, (manifest, unreadable)):
        require_csv_name(path)
        check_file(path, overwrite=overwrite, inputs=input_files(samples.source))
    samples = describe(samples) if describe else samples
    yield from _contents(samples)
    if manifest:
        save_manifest(samples, manifest)
        yield f"\nManifest: {manifest}"
    if samples.table["label"].has_nulls():
        return
    table = rows_in_use(samples.table)
    if not quick:
        table = with_file_facts(with_frames(samples.changed(table)).table)
    yield from _findings(samples, examine(table))
    if quick:
        yield "Not checked with --quick: unreadable files, copies, and shortcuts of size or type."
    if unreadable:
        write_table(unreadable_files(table), unreadable)
        yield f"\nUnreadable files: {unreadable_files(table).height:,}, listed in {unreadable}"


def _contents(samples: Samples) -> Iterator[str]:
    yield f"{samples.name}: {len(samples):,} rows"
    if samples.official_protocol:
        yield f"The split follows a published protocol ({samples.official_protocol})."
    elif not is_given(samples.table, "split"):
        yield "No split is given, so `padlab run` makes one."
    yield from samples.notes
    for counts in (split_counts(samples.table), *attribute_counts(samples.table)):
        rows = [(name, *("-" if n is None else f"{n:,}" for n in ns)) for name, ns in counts.rows]
        yield "\n" + terminal_table([counts.header, *rows], right=range(1, len(counts.header)))


def _findings(samples: Samples, found: Findings) -> Iterator[str]:
    kinds = {
        "Leak": found.leaks,
        "Unreadable": found.unreadable,
        "Duplicates": found.duplicates,
        "Shortcut": found.shortcuts,
        "One class": found.missing_classes,
    }
    lines = [f"{kind}: {sentence}" for kind, sentences in kinds.items() for sentence in sentences]
    yield "\n" + ("\n".join(lines) or "The checks found nothing.")
    if found.leaks and samples.official_protocol:
        yield (
            "`padlab run` keeps this split, since it is official, and the report warns that it "
            "leaks."
        )
    elif found.leaks:
        yield (
            "`padlab run` refuses this split. Fix the leaks, or pass --protocol none to let "
            "padlab make a new split."
        )
    if anonymous := samples.table["subject"].null_count():
        yield (
            f"Not checked: {anonymous:,} rows name no subject, so one person may be on two sides "
            "of a split."
        )
