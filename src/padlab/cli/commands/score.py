from contextlib import nullcontext
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Exit, Option

import padlab
from padlab.cli import options
from padlab.cli.console import as_typed
from padlab.support.advice import CodedWarning
from padlab.support.outputs import check_file, locked_file
from padlab.support.progress import log, printable

if TYPE_CHECKING:
    import polars as pl

    from padlab.runtime.spec import DetectorSpec

Provider = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The ONNX Runtime execution provider for the classifier: cpu, another such as "
        "cuda, or auto to use a GPU where possible.",
    ),
]


@options.reads_samples
def score(
    context: Context,
    detector: options.AnyDetector,
    inputs: Annotated[list[Path], Argument(help="Images, videos, folders or manifests.")],
    roi: options.Roi = "auto",
    out: Annotated[
        Path | None,
        Option(help="The CSV file to write the scores to. Without it, they are printed."),
    ] = None,
    group: options.Group = None,
    per_frame: Annotated[
        bool, Option("--per-frame", help="Give a row for each sampled frame of a video.")
    ] = False,
    provider: Provider = "cpu",
    skip_check: options.SkipCheck = None,
    retries: options.Retries = 3,
    timeout: options.Timeout = 300,
    overwrite: options.Overwrite = False,
) -> None:
    """Judge images and videos with a detector."""
    from padlab.support.user_code import names_function

    load = partial(
        padlab.Detector.load, detector, roi=roi, provider=provider, skip_checks=skip_check or ()
    )
    only_loads = not options.typed_options(context, "roi", "provider", "skip_check")
    if only_loads and _is_one_capture(inputs) and not names_function(detector):
        _score_one(load(), inputs[0])
        return

    from padlab.data.sources import input_files
    from padlab.tables.columns import LAB_FAILURE
    from padlab.tables.write import require_csv_name, write_table

    samples = padlab.load_samples(inputs, labelled=False, **options.reading(context))
    if names_function(detector):
        options.refuse_typed(
            context, ("roi", "group", "per_frame", "provider", "skip_check"), "a function"
        )
        scores = padlab.score_with(
            detector, samples, out=out, overwrite=overwrite, retries=retries, timeout=timeout
        )
        if out:
            log.info(f"Wrote {out}: {scores.height:,} captures.")
        else:
            _print_rows(scores.to_dicts())
        if LAB_FAILURE in scores["code"]:
            raise Exit(2)  # The table is incomplete, and score_with has already said why.
        return
    options.refuse_typed(context, ("retries", "timeout"), "a detector of padlab's")
    if out:
        require_csv_name(out)
        check_file(out, overwrite=overwrite, inputs=input_files(samples.source))
    with locked_file(out) if out else nullcontext():
        loaded = load()
        scores = loaded.score(samples, group=group, per_frame=per_frame)
        if out:
            write_table(scores, out)
        else:
            _print_rows(scores.to_dicts())
    _log_summary(scores, loaded.spec, out)


def _is_one_capture(inputs: list[Path]) -> bool:
    from padlab.runtime.imaging.decode import IMAGE_SUFFIXES
    from padlab.runtime.imaging.video import VIDEO_SUFFIXES

    first, *others = inputs
    return (
        not others and first.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES and first.is_file()
    )


def _score_one(detector: "padlab.Detector", capture: Path) -> None:
    """Judge one file without a table, since importing Polars would take longer than judging it."""
    from padlab.runtime.fitted import capture_digest

    _print_rows([vars(detector.check(capture)) | {"path": capture}])
    _log_detector_notes(detector.spec, int(capture_digest(capture) in detector.fitted))


def _print_rows(rows: list[dict[str, Any]]) -> None:
    for row in rows:
        frame = f" (frame {row['frame']})" if row.get("frame") else ""
        why = " ".join(filter(None, [row["reason"], row["code"] and f"({row['code']})"]))
        outcome = why if row["score"] is None else _score_text(row)
        line = f"{row['decision'] or '':<12} {outcome}  {row['path']}{frame}"
        print(printable(line).replace("\n", "\\n"))


def _score_text(row: dict[str, Any]) -> str:
    """Format a score to four decimals. An attack's is rounded down, so it never reads 1.0000."""
    rounding = ROUND_DOWN if row["decision"] == "attack" else ROUND_HALF_EVEN
    return str(Decimal(row["score"]).quantize(Decimal("0.0001"), rounding))


def _log_detector_notes(spec: "DetectorSpec", fitted: int) -> None:
    for sentences in filter(None, (spec.taught, spec.caution)):
        log.info(f"About the detector: {sentences}")
    if spec.synthetic:
        log.info(
            "This detector was trained on synthetic captures. Do not rely on it for real ones."
        )
    if fitted:
        log.info(
            f"The detector was fitted on {fitted:,} of these captures, so they are not a fair test."
        )


def _log_summary(scores: "pl.DataFrame", spec: "DetectorSpec", out: Path | None) -> None:
    from padlab.tables.columns import FITTED, FITTED_PERSON, PROCESSED_AS

    fitted = int(scores[FITTED].is_in(["train", "dev"]).sum())
    _log_detector_notes(spec, fitted)
    if people := (scores[FITTED] == FITTED_PERSON).sum():
        log.warning(
            CodedWarning(
                f"{people:,} of these captures name a subject whom the detector was fitted on, so "
                "they cannot show that it meets a limit. If those are other people with the same "
                "names, pass --matching-names different-people.",
                "trained_on_test",
            )
        )
    if out is None:
        return
    counts = scores["decision"].value_counts().sort("decision").rows()
    log.info(f"Wrote {out}: {', '.join(f'{count:,} {decision}' for decision, count in counts)}.")
    labelled = "label" in scores.columns and not scores["label"].has_nulls()
    if labelled and fitted < scores.height:
        words = ["padlab", "audit", str(out), "--threshold", repr(spec.threshold.value)]
        words += ["--group-column", PROCESSED_AS] if spec.threshold.by_group else []
        for group, threshold in spec.threshold.by_group.items():
            words += ["--group-threshold", f"{group}={threshold!r}"]
        log.info(f"Next: {as_typed(*words)}")
