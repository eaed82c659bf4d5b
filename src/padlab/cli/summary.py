"""The summaries that are printed at the end of a run and of a calibration."""

from collections.abc import Sequence
from pathlib import Path

from padlab.adapting.calibration.calibrate import Calibration
from padlab.cli.console import as_typed
from padlab.report.results import Audit
from padlab.report.tables import threshold_text
from padlab.report.terminal import print_answers, print_summary
from padlab.report.wording import in_words, name_in_words, subjects_text
from padlab.runs.folder import RunFolder
from padlab.support.progress import printable


def print_run_summary(audit: Audit, out: Path, changes: Sequence[str] = ()) -> None:
    folder = RunFolder(out)
    print()
    for warning in audit.caveats:
        print(printable(warning), end="\n\n")
    print_answers({"": audit})
    for warning in audit.notes:
        print(printable(warning), end="\n\n")
    print("On dev:" if audit.on_dev else "On the test set:")
    print_summary(audit)
    if (bpcer := audit.overall.bpcer).rests_on_few:
        people = subjects_text(bpcer, audit.overall.fallback_unit)
        print(f"The intervals are wide because the bona fide captures come from {people}.")
    if audit.threshold is not None:
        print(printable(threshold_text(audit)))
    if changes:
        print(f"\n{printable(' '.join(changes))}")
    print(printable(f"\nReport:   {folder.report}\nDetector: {folder.detector}"))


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
        *(f"Warning: {warning}" for warning in result.warnings),
        f"Threshold: {threshold.value:.4g} (was {result.old_threshold:.4g}), {threshold.origin}",
        f"Detector:  {result.path}",
        f"Next:      padlab score {as_typed(result.path)} {try_on}",
    ]
    return printable("\n".join(lines))
