from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.export import Precision
from padlab.support.errors import PadlabError
from padlab.support.progress import printable

if TYPE_CHECKING:
    from padlab.export.portable.exporting import Portable

_MOST_LISTED = 10


@options.reads_samples
def export(
    context: Context,
    run: Annotated[
        Path,
        Argument(
            help="A finished run's folder, or padlab-face. With --portable, it may be any detector."
        ),
    ],
    data: Annotated[
        list[Path] | None,
        Argument(
            help="Captures on which to check that the portable file agrees with the detector."
        ),
    ] = None,
    out: Annotated[Path | None, Option(help="The detector folder to write.")] = None,
    precision: Annotated[
        Precision,
        Option(
            help="The precision of the detector at --out. auto uses int8 if that keeps the "
            "accuracy, and otherwise fp32."
        ),
    ] = "auto",
    portable: Annotated[
        Path | None,
        Option(
            metavar="FILE.onnx",
            help="Write a single ONNX file that takes a whole picture and returns the decision, "
            "for browsers and phones.",
        ),
    ] = None,
    fast_operators: Annotated[
        bool,
        Option(
            "--fast-operators",
            help="Keep ONNX Runtime's own faster operators in the portable file. Other runtimes "
            "cannot run them.",
        ),
    ] = False,
    roi: options.Roi = "auto",
    skip_check: options.SkipCheck = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Export a detector in another precision, or as one file.

    --out writes a detector folder in the given --precision. --portable writes one ONNX file for
    browsers and phones.
    """
    if portable and not out:
        options.refuse_typed(
            context, ["precision"], "a portable file, which keeps the detector's precision"
        )
        typed = options.typed_options(context, "portable")
        lines = list(
            _portable_summary(padlab.export_portable(run, portable, data or None, **typed))
        )
    elif out and not portable and not data:
        others = set(context.params) - {"out", "precision", "overwrite"}
        options.refuse_typed(context, sorted(others), "a detector folder")
        lines = _export_folder(run, precision, out, overwrite)
    else:
        raise PadlabError(
            "Give --out to write a detector folder, or --portable to write one ONNX file, "
            "but not both. Captures can be named only with --portable.",
            "conflicting_options",
        )
    print(printable("\n".join(lines)))


def _export_folder(run: Path, precision: Precision, out: Path, overwrite: bool) -> list[str]:
    from padlab.runs.reexport import export_detector
    from padlab.runtime.notices import NOTICES_FILE

    spec = export_detector(run, precision, out, overwrite=overwrite).spec
    return [
        f"Precision: {spec.precision}",
        f"Threshold: {spec.threshold.value:.4f}, which is {spec.threshold.origin}",
        f"Detector:  {out}",
        f"Notices:   {out / NOTICES_FILE}, which must stay with it",
        "To test this detector:",
        f"  padlab score {as_typed(out)} TEST_MANIFEST --out scores.csv",
    ]


def _portable_summary(result: "Portable") -> Iterator[str]:
    yield f"Portable file: {result.path} ({result.path.stat().st_size / 1e6:.1f} MB)"
    yield f"Test pictures: {result.tests}"
    yield "Its metadata holds the notices that its parts require. Keep them with the file."
    if result.crop:
        yield result.crop
    if not result.compared:
        yield "To compare the file with the detector, name some captures after the detector."
        return
    differing = [own for own in result.compared if not own.agrees]
    total, largest = len(result.compared), max(own.score_difference for own in result.compared)
    yield (
        f"The file gives the detector's decision and code on {total - len(differing):,} of "
        f"{total:,} pictures. Scores differ by at most {largest:.2g}."
    )
    if let_in := sum(own.only_file_accepts for own in differing):
        yield f"The file accepts {let_in:,} of them that the detector, as it was trained, does not."
    differing.sort(key=lambda own: not own.only_file_accepts)
    yield from (f"  {own}" for own in differing[:_MOST_LISTED])
