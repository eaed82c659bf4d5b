"""The summaries that are printed at the end of a run and of a calibration."""

import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from padlab.adapting.calibration.calibrate import Calibration
from padlab.cli.console import as_typed
from padlab.report.page import QuestionAndAnswer
from padlab.report.tables import threshold_text
from padlab.report.terminal import print_summary
from padlab.report.wording import in_words, name_in_words
from padlab.runs.folder import RunFolder
from padlab.support.advice import labelled
from padlab.support.progress import printable

if TYPE_CHECKING:
    from padlab.runs.finished_run import Run


def print_opening(warnings: Sequence[str], answers: Sequence[QuestionAndAnswer]) -> None:
    """Print the top of a page: its warnings, and then its answers."""
    width = min(100, shutil.get_terminal_size((100, 24)).columns)
    wrapper = textwrap.TextWrapper(
        width, "  ", "  ", break_long_words=False, break_on_hyphens=False
    )
    for warning in warnings:
        print(wrapper.fill(printable(labelled(warning))).lstrip(), end="\n\n")
    for answer in answers:
        lines = (wrapper.fill(printable(" ".join(line).strip())) for line in answer.lines)
        print(answer.question, *lines, sep="\n", end="\n\n")


def print_run_summary(run: "Run", out: Path, *, with_tables: bool = False) -> None:
    """Print the opening of a run that has just been trained."""
    assert run.page is not None
    print()
    print_opening(run.page.warnings, run.page.answers)
    print_opening(run.page.notes, [])
    if with_tables:
        print("On dev:" if run.audit.on_dev else "On the test set:")
        print_summary(run.audit)
        print(printable(threshold_text(run.audit)), end="\n\n")
    answered = " ".join(text for answer in run.page.answers for _, text in answer.lines)
    if others := " ".join(change for change in run.changes if change not in answered):
        print_opening([], [QuestionAndAnswer("What else did adapting change?", [("", others)])])
    folder = RunFolder(out)
    print(printable(f"Report:   {folder.report}\nDetector: {folder.detector}"))


def calibration_summary(result: Calibration, try_on: str = "NEW_CAPTURES") -> str:
    before, after, expected = result.before, result.after, result.cross_validated
    threshold, rates = result.threshold, {"BPCER": (before.bpcer, after.bpcer, expected.bpcer)}
    rates |= {
        f"APCER ({name_in_words(kind)})": (rate, after.apcer[kind], expected.apcer[kind])
        for kind, rate in before.apcer.items()
    }
    lines = [
        "“Before” and “after” are the original and the new detector on these captures. “Expected” "
        f"is the guide to new captures: it is cross-validated in {result.folds} folds, so each "
        "capture is judged by a calibration made without it."
    ]
    for name, own in rates.items():
        if own[0].total:
            named = zip(("before", "after", "expected"), own, strict=True)
            lines += [name, *(f"  {when:9} {in_words(rate)}" for when, rate in named)]
    lines += [
        result.known_attacks,
        *map(labelled, result.warnings),
        f"Threshold: {threshold.value:.4g} (was {result.old_threshold:.4g}), {threshold.origin}",
        f"Detector:  {result.path}",
        f"Next:      padlab score {as_typed(result.path)} {try_on}",
    ]
    return printable("\n".join(lines))
